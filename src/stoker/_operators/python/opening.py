"""Gives each external source of a graph the kind of state that it needs."""

from collections.abc import Sequence
from typing import Any

from stoker._graph.node import Node
from stoker._operators.python.external_source import ExternalSource
from stoker._operators.python.parallel import ParallelSource
from stoker._operators.python.pool import WorkerPool
from stoker._operators.python.source_turns import SourceTurns
from stoker._operators.python.sources import CalledSource, DataSource, FedSource
from stoker._operators.python.worker import Job
from stoker.errors import InvalidValue


def open_sources(
    nodes: Sequence[Node],
    batch_size: int,
    num_workers: int = 0,
    start_method: str = "fork",
    pickler: Any = None,
    seed: int = 0,
) -> tuple[list[DataSource], WorkerPool | None]:
    """Starts the workers, if any source needs them. With no workers, parallel sources run like the others."""
    operators = {node: node.operator for node in nodes if isinstance(node.operator, ExternalSource)}
    jobs: dict[Node, Job] = {}
    for node, operator in operators.items():
        if operator.producer is None and not operator.is_fed:
            raise InvalidValue(node.locate("it belongs to another pipeline. Call external_source again for this one."))
        if operator.parallel and operator.producer and num_workers:
            is_shared = start_method == "thread" and num_workers > 1 and operator.producer.is_indexed
            turns = SourceTurns() if is_shared else None
            jobs[node] = Job(operator.producer, operator.num_outputs, batch_size, seed, turns)
    pool = WorkerPool(list(jobs.values()), num_workers, start_method, pickler) if jobs else None
    sources: list[DataSource] = []
    for node, operator in operators.items():
        if pool and node in jobs:
            number = list(jobs).index(node)
            sources.append(ParallelSource(node, batch_size, pool, number, jobs[node].producer))
        else:
            kind = (operator.fed_source or FedSource) if operator.is_fed else CalledSource
            sources.append(kind(node, batch_size))
    uploaded = {edge.node for node in nodes if node.device != "cpu" for edge in node.inputs}
    for source in sources:
        source.is_uploaded |= source.node in uploaded
    return sources, pool
