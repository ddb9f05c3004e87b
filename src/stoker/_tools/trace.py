"""Writes timelines in the Trace Event format, which Perfetto opens."""

import json
from pathlib import Path
from typing import Any

from stoker._engine.executor import Executor
from stoker._engine.stages import stages_by_node


def write_trace(path: Path, executor: Executor) -> None:
    """A track for the caller, and one for each lane."""
    timing, stages = executor.timing, stages_by_node(executor.graph)
    tracks = ["caller", *(f"lane {lane}" for lane in range(executor.lanes))]
    events: list[dict[str, Any]] = [
        {"ph": "M", "name": "thread_name", "pid": 1, "tid": track, "args": {"name": name}}
        for track, name in enumerate(tracks, 1)
    ]

    def add(track: int, name: str, kind: str, start: float, end: float, **details: Any) -> None:
        times = {"ts": round(start * 1e6), "dur": round(end * 1e6) - round(start * 1e6)}
        events.append({"ph": "X", "name": name, "cat": kind, "pid": 1, "tid": track, **times, "args": details})

    for start, end in timing.waits or ():
        add(1, "waiting for a batch", "wait", start, end)
    for timeline in list(timing.every_batch or ()):
        for owner, kind, start, end, _ in timeline.spans():
            stage, track = stages[owner], 2 + timeline.number % executor.lanes
            name = stage.name if kind == "native" or owner is None else f"plan {owner.site.spelling}"
            add(track, name, kind, start, end, batch=timeline.number, line=stage.line)
    path.write_text(json.dumps({"traceEvents": events}))
