"""The built-in operators. Importing a module declares the operators in it, and this imports them all."""

import importlib
import pkgutil

for _module in pkgutil.walk_packages(__path__, f"{__name__}."):
    importlib.import_module(_module.name)
