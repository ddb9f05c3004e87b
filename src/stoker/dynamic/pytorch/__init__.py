"""Dynamic mode with PyTorch. `nodes` needs torchdata, so it is imported when first used."""

import importlib as _importlib
from types import ModuleType as _ModuleType


def __getattr__(name: str) -> _ModuleType:
    if name != "nodes":
        raise AttributeError(f"{__name__} has no attribute '{name}'. Its classes are in {__name__}.nodes.")
    return _importlib.import_module(f"{__name__}.nodes")
