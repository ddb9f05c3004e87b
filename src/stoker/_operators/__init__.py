"""The built-in operators. Importing this makes their names known, and each one's module is imported on first use."""

from stoker._graph.operator import REGISTRY
from stoker._operators._homes import HOMES

REGISTRY.homes = {name: f"{__name__}.{module}" for module, names in HOMES.items() for name in names}
