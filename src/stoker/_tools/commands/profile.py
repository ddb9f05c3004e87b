"""`stoker profile`: where a pipeline's time goes."""

import time
from pathlib import Path
from typing import Annotated, Any

import typer

from stoker import Pipeline
from stoker._engine.stages import duration
from stoker._tools.target import Arguments, BatchSize, DeviceId, Seed, Target, Threads, open_pipeline
from stoker._tools.terminal import Terminal, byte_size, check_writable
from stoker._tools.trace import write_trace
from stoker.pipeline._pipeline import built, defined_core

_FEWEST_BATCHES = 8
_SMALLEST_SHARE = 0.01


def profile(
    target: Target,
    arguments: Arguments = None,
    seconds: Annotated[float, typer.Option(min=0, help="How long to measure for.")] = 5,
    step_ms: Annotated[float, typer.Option(min=0, help="Pause after each batch, as a training step would.")] = 0,
    trace: Annotated[Path | None, typer.Option(dir_okay=False, help="Write a JSON trace for ui.perfetto.dev.")] = None,
    batch_size: BatchSize = None,
    num_threads: Threads = None,
    device_id: DeviceId = None,
    seed: Seed = None,
) -> None:
    """Run a pipeline for a few seconds; report each stage's time, and name the bottleneck and what to change."""
    terminal = Terminal()
    with terminal.reporting_problems():
        check_writable(trace)
        with open_pipeline(target, arguments, batch_size, num_threads, device_id, seed) as pipe:
            defined_core(pipe)  # refuses dynamic code, whose time would be taken for the loop's
            samples, elapsed = _measure(terminal, pipe, seconds, step_ms / 1000, trace is not None)
            stats = pipe.stats()
            terminal.say("Device", f"{stats['device']}, {pipe.num_threads} CPU thread(s)")
            terminal.say("Speed", f"{samples / elapsed:,.0f} samples/s, in batches of {pipe.max_batch_size}")
            _describe(terminal, stats)
            if trace:
                write_trace(trace, built(pipe).executor)
                terminal.say("Trace", trace)
        terminal.say("Verdict", stats["bottleneck"], "green")


def _measure(terminal: Terminal, pipe: Pipeline, seconds: float, pause: float, traces: bool) -> tuple[int, float]:
    """How many samples were delivered, and in how many seconds."""
    with terminal.progress() as progress:
        task = progress.add_task("Running", total=seconds, note="")
        executor = built(pipe).executor
        for _ in range(executor.lanes):
            _take(pipe)
        executor.timing.record_everything(keeps_spans=traces)
        _take(pipe)
        batches, samples, elapsed, start = 0, 0, 0.0, time.perf_counter()
        while elapsed < seconds or batches < _FEWEST_BATCHES + executor.lanes:
            if pause:
                time.sleep(pause)
            samples += _take(pipe)
            batches, elapsed = batches + 1, time.perf_counter() - start
            progress.update(task, completed=elapsed)
    return samples, elapsed


def _take(pipe: Pipeline) -> int:
    for _ in range(2):
        try:
            return len(pipe.run()[0])
        except StopIteration:
            pipe.reset()
    raise ValueError('The source ended too soon to be measured. Give it more data, or cycle="quiet".')


def _describe(terminal: Terminal, stats: dict[str, Any]) -> None:
    total = sum(stage["seconds"] for stage in stats["stages"]) or 1
    shown = [stage for stage in stats["stages"] if stage["seconds"] >= _SMALLEST_SHARE * total]
    terminal.say("Stages", f"{'a batch':>9} {'share':>6} {'planning':>9}  (operators joined by + are fused)")
    for stage in shown:
        place = f" ({stage['device']}, {stage['line']})" if stage["line"] else ""
        times = (
            f"{duration(stage['seconds']):>9} {stage['seconds'] / total:6.0%} {duration(stage['python_seconds']):>9}"
        )
        terminal.say("", f"{times}  {stage['name']}{place}")
    if hidden := len(stats["stages"]) - len(shown):
        terminal.say("", f"and {hidden} of under {_SMALLEST_SHARE:.0%} each")
    batches, sources, caller = (duration(stats["waits"][f"for_{name}"]) for name in ("batches", "sources", "caller"))
    terminal.say(
        "Waits", f"the loop waits {batches} for each batch and {sources} for sources, and itself takes {caller}"
    )
    fallbacks = ", ".join(f"{name.replace('_', ' ')}: {count:,}" for name, count in stats["fallbacks"].items())
    terminal.say("Fallback", fallbacks or "none", "yellow" if fallbacks else "cyan")
    terminal.say("Memory", ", ".join(f"{byte_size(size)} {place}" for place, size in stats["memory"].items()))


def add_to(app: typer.Typer) -> None:
    app.command()(profile)
