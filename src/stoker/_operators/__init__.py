"""The built-in operators. Importing this makes their names known, and each one's module is imported on first use."""

from stoker._graph.operator import REGISTRY
from stoker._operators._modules import OPERATORS_BY_MODULE

REGISTRY.modules = {name: f"{__name__}.{module}" for module, names in OPERATORS_BY_MODULE.items() for name in names}
