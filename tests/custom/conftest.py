import pytest

from stoker._graph import namespace
from stoker._graph.operator import REGISTRY, is_built_in
from stoker.plugin_manager import _loading


@pytest.fixture(autouse=True)
def forget_operators():
    """Other tests walk over every operator."""
    before = set(REGISTRY)
    yield
    for name in REGISTRY.keys() - before:
        if not is_built_in(REGISTRY[name]):
            del REGISTRY[name]
    _loading._loaded.clear()
    namespace.refresh()
