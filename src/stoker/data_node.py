"""The symbolic batch that operators take and give while a pipeline is defined."""

from stoker._graph.expressions import newaxis
from stoker._graph.tracing import DataNode

__all__ = ["DataNode", "newaxis"]
