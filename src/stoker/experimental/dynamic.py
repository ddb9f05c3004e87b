"""Another name for `stoker.dynamic`, and for its submodules."""

import sys

import stoker.dynamic

for _name, _module in list(sys.modules.items()):
    if _name.startswith(stoker.dynamic.__name__):
        sys.modules[_name.replace("stoker.", "stoker.experimental.", 1)] = _module
