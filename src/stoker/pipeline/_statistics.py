"""What a pipeline reports about itself."""

from collections.abc import Sequence
from typing import Any

from stoker._data.batch import Batch
from stoker._data.dtypes import numpy_dtype
from stoker._feeds.indexed import Indexed
from stoker._graph.node import Node
from stoker._graph.operator import suggest
from stoker._operators.python.parallel import ParallelSource
from stoker._operators.python.sources import DataSource
from stoker.errors import InvalidValue

_MEASURES = ("real_memory_size", "max_real_memory_size", "reserved_memory_size", "max_reserved_memory_size")


class MemoryStatistics:
    """The most that each output of each operator has held."""

    def __init__(self) -> None:
        self._peaks: dict[Node, dict[str, list[int]]] = {}

    def watch(self, node: Node) -> None:
        if node in self._peaks:
            return
        peaks = self._peaks[node] = {measure: [0] * node.operator.output_count for measure in _MEASURES}
        execute = node.operator.execute

        def measured(call: Any, *inputs: Any) -> Any:
            result = execute(call, *inputs)
            for index, output in enumerate(result if isinstance(result, list | tuple) else [result]):
                if not hasattr(output, "shapes"):
                    continue
                sizes = output.shapes.prod(axis=1) * numpy_dtype(output.dtype).itemsize
                real = [int(sizes.sum()), int(sizes.max(initial=0))]
                # An output that is still to be computed may never be stored, and the operator reserved nothing for it.
                for measure, size in zip(
                    _MEASURES, real + (real if isinstance(output, Batch) else [0, 0]), strict=True
                ):
                    peaks[measure][index] = max(peaks[measure][index], size)
            return result

        node.operator.execute = measured  # type: ignore[method-assign]

    def report(self) -> dict[str, dict[str, list[int]]]:
        return {
            f"{node.device.upper()}_{_name(node, place)}": {measure: list(sizes) for measure, sizes in peaks.items()}
            for place, (node, peaks) in enumerate(self._peaks.items())
        }


def shared_memory_statistics(sources: Sequence[DataSource]) -> dict[str, list[int]]:
    blocks = [
        (len(block.mapping), source.batch_size)
        for source in sources
        if isinstance(source, ParallelSource)
        for block in list(source.memory.blocks.values())
    ]
    return {"capacities": [size for size, _ in blocks], "per_sample_capacities": [size // n for size, n in blocks]}


def readers_by_name(readers: Sequence[Indexed], nodes: Sequence[Node]) -> dict[str, Indexed]:
    return {_name(reader.node, nodes.index(reader.node)): reader for reader in readers}


def named_reader(readers: Sequence[Indexed], nodes: Sequence[Node], name: str) -> Indexed:
    if name not in (named := readers_by_name(readers, nodes)):
        remedy = suggest(name, named) or f" Pass name={name!r} to the reader, and use its outputs."
        raise InvalidValue(f"The pipeline has no reader named {name!r}.{remedy}")
    return named[name]


def _name(node: Node, place: int) -> str:
    return node.name or f"{node.operator.operator_name}_{place}"
