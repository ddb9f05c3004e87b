"""Adds the measured times up by stage, and says which stage holds the others back."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from stoker._engine.timing import Timing
from stoker._graph.graph import Graph
from stoker._graph.node import Node
from stoker._operators.python.parallel import ParallelSource

_NEGLIGIBLE_WAIT = 0.1  # as a share of the caller's time
_BOUND_BY_PYTHON = 0.6


@dataclass
class Stage:
    """An operator, or a fused chain of them; or, with no nodes, the packing of the outputs."""

    nodes: list[Node]
    seconds: float = 0.0
    python_seconds: float = 0.0

    @property
    def name(self) -> str:
        return " + ".join(node.site.spelling for node in self.nodes) or "handing the outputs over"

    @property
    def line(self) -> str:
        return "".join(f"{os.path.basename(node.site.file)}:{node.site.line}" for node in self.nodes[:1])

    @property
    def device(self) -> str:
        return self.nodes[0].device if self.nodes else ""

    def __str__(self) -> str:
        return f"{self.name} ({self.line})" if self.nodes else self.name


def stages_by_node(graph: Graph) -> dict[Node | None, Stage]:
    chains = {node: stage for stage in map(Stage, graph.fused_chains()) for node in stage.nodes}
    stages: dict[Node | None, Stage] = {node: chains.get(node) or Stage([node]) for node in graph.nodes}
    return stages | {None: Stage([])}


def report(timing: Timing, graph: Graph, counters: Mapping[str, int], has_gpu: bool) -> dict[str, Any]:
    """The keys of `Pipeline.stats` that are about time. All seconds are means for a batch."""
    by_node, samples, intervals = stages_by_node(graph), timing.complete_samples(), max(timing.intervals, 1)
    for timeline in samples:
        for span in timeline.spans():
            by_node[span.owner].seconds += (span.end - span.start) / len(samples)
            by_node[span.owner].python_seconds += span.python_seconds / len(samples)
    in_sources = {node: seconds / intervals for node, seconds in timing.in_sources().items()}
    for node, seconds in in_sources.items():
        by_node[node].seconds += seconds
    stages = list({id(stage): stage for stage in by_node.values()}.values())
    waits = {"for_batches": timing.waited / intervals, "for_sources": sum(in_sources.values(), 0.0)}
    waits["for_caller"] = max((timing.last - timing.first) / intervals - sum(waits.values()), 0.0)

    fallbacks = {name: count for name, count in counters.items() if name.endswith("_on_cpu") and count}
    if not has_gpu and (moved := sum(node.device != "cpu" for node in graph.nodes)):
        fallbacks["gpu_operators_on_cpu"] = moved
    if not (timing.intervals and samples):
        verdict = "Too few batches have been taken to name a bottleneck."
    else:
        verdict = _bottleneck(stages, waits, timing, fallbacks, has_gpu)
    fields = ("name", "line", "device", "seconds", "python_seconds")
    return {
        "stages": [{field: getattr(stage, field) for field in fields} for stage in stages],
        "waits": waits,
        "fallbacks": fallbacks,
        "bottleneck": verdict,
    }


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.9995 else f"{seconds * 1000:.{3 if seconds >= 1e-4 else 1}g} ms"


def _bottleneck(
    stages: list[Stage], waits: dict[str, float], timing: Timing, fallbacks: dict[str, int], has_gpu: bool
) -> str:
    period = sum(waits.values())
    if (waiting := 1 - waits["for_caller"] / period) < _NEGLIGIBLE_WAIT:
        return (
            f"The bottleneck is the loop that takes the batches, which waits for data {waiting:.0%} of the time: "
            "speed up the training step, since a faster pipeline would gain little."
        )
    if waits["for_sources"] > waits["for_batches"]:
        source = max(timing.sources, key=lambda source: timing.in_sources()[source.node])
        slowest = next(stage for stage in stages if source.node in stage.nodes)
        is_parallel = isinstance(source, ParallelSource)
        remedy = "raise py_num_workers" if is_parallel else "pass parallel=True and raise py_num_workers"
        remedy += ", or leave reading and decoding to operators"
    else:
        slowest = max(stages, key=lambda stage: stage.seconds)
        remedy = _remedy(slowest, fallbacks, has_gpu)
        planning = sum(stage.python_seconds for stage in stages if not _calls_users_code(stage))
        if planning > max(_BOUND_BY_PYTHON * period, slowest.seconds):
            return (
                f"The bottleneck is planning in Python, at {duration(planning)} a batch: raise batch_size, which adds "
                "little to it, or use fewer operators."
            )
    return f"The bottleneck is {slowest}, at {duration(slowest.seconds)} a batch: {remedy}."


def _calls_users_code(stage: Stage) -> bool:
    return any(node.operator.takes_turns for node in stage.nodes)


def _remedy(stage: Stage, fallbacks: dict[str, int], has_gpu: bool) -> str:
    names = [node.operator.operator_name for node in stage.nodes]
    if not names:
        return "give smaller outputs, such as uint8 or float16"
    if _calls_users_code(stage):
        return "replace the function with built-in operators, or make it faster, since it takes one batch at a time"
    decodes = any(name.startswith("decoders.") or "video" in name for name in names)
    if not decodes and any("readers." in name or name == "io.file.read" for name in names):
        return "move the data to faster storage, pack small files into shards, or raise num_threads"
    if stage.device != "cpu" and has_gpu:
        if decodes and "images_decoded_on_cpu" in fallbacks:
            return "convert the files that the CPU decodes (stoker scan lists them) to baseline JPEG"
        return "store smaller samples" if decodes else "crop or shrink the samples before it"
    if stage.device != "cpu":
        return "run on a machine with a GPU, or raise num_threads if there are idle cores"
    devices = set(stage.nodes[0].operator.devices)
    other = ', or pass device="mixed"' if "mixed" in devices else ", or run it on the GPU" * ("gpu" in devices)
    return f"raise num_threads if there are idle cores{other or ', or give it less to do'}"
