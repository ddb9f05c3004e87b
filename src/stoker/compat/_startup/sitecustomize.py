"""Python runs this on starting, when its folder is on PYTHONPATH. It sets the import hook, and then steps aside."""

import importlib.util
import os
import sys

_HERE = os.path.dirname(os.path.abspath(__file__))


def _set_hook() -> None:
    spec = importlib.util.spec_from_file_location("stoker_finder", os.path.join(os.path.dirname(_HERE), "_finder.py"))
    assert spec and spec.loader
    finder = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(finder)
    finder.activate()


def _run_the_one_that_this_hides() -> None:
    this = sys.modules.pop(__name__)
    if importlib.util.find_spec(__name__):
        importlib.import_module(__name__)
    else:
        sys.modules[__name__] = this


sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _HERE]
if importlib.util.find_spec("stoker"):  # a child may be the Python of another environment
    _set_hook()
_run_the_one_that_this_hides()
