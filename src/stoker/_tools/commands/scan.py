"""`stoker scan`: what a folder of samples holds, and which files will give trouble."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from stoker._tools.survey import Survey, count_passed_over, list_files, survey
from stoker._tools.terminal import Terminal, byte_size, check_writable

_MOST_NAMED = 20


def scan(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="Images or sounds, or class folders of them.")],
    filters: Annotated[
        list[str] | None, typer.Option("--filter", help="A pattern such as '*.jpg', as in the reader's file_filters.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Write the names of all unreadable and slow files, as JSON.")
    ] = None,
) -> None:
    """Decode every file; report formats, sizes, and slow and unreadable files. Exit with 1 if any is unreadable."""
    terminal = Terminal()
    with terminal.reporting_problems():
        check_writable(report)
        names, labels = list_files(folder, filters or None)
        with terminal.progress() as progress:
            task = progress.add_task("Scanning", total=len(names), note="")
            found = survey(folder, names, lambda done: progress.update(task, completed=done, note=f"{done:,} files"))
        terminal.say("Files", f"{len(names):,} in {folder}, of which {len(found.file_bytes):,} are readable")
        if len(sizes := np.bincount(labels)) > 1:
            terminal.say("Classes", f"{len(sizes):,}, of {sizes.min():,} to {sizes.max():,} files")
        if others := count_passed_over(folder, names):
            terminal.say("Ignored", f"{_counts(others)}; --filter chooses the files")
        _describe(terminal, found)
        if report:
            listed = {"version": 1, "unreadable": dict(sorted(found.unreadable.items())), "slow": found.slow}
            report.write_text(json.dumps(listed, indent=1) + "\n")
            terminal.say("Report", report)
    raise typer.Exit(1 if found.unreadable else 0)


def _describe(terminal: Terminal, found: Survey) -> None:
    if found.formats:
        terminal.say("Formats", _counts(found.formats))
        terminal.say("Bytes", f"{byte_size(sum(found.file_bytes))} in all; {_spread(found.file_bytes, byte_size)}")
    if found.image_sizes:
        terminal.say("Pixels", _spread(found.image_sizes, lambda size: "{}x{}".format(*size), lambda s: s[0] * s[1]))
    if found.seconds:
        terminal.say("Sound", f"{sum(found.seconds):,.1f} s in all; {_spread(found.seconds, '{:.2f} s'.format)}")
    for kind, names in sorted(found.slow.items(), key=lambda item: -len(item[1])):
        terminal.say("Slow", f"{len(names):,} {kind}, such as {min(names)}", "yellow")
    if found.slow:
        share = sum(map(len, found.slow.values())) / len(found.image_sizes)
        terminal.say("", f"That is {share:.1%} of the images. The CPU decodes them; baseline JPEG takes the fast path.")
    for name, cause in sorted(found.unreadable.items())[:_MOST_NAMED]:
        terminal.say("Bad", f"{name}: {cause}", "red")
    if len(found.unreadable) > _MOST_NAMED:
        terminal.say("", f"and {len(found.unreadable) - _MOST_NAMED:,} more; --report lists them all")
    if found.unreadable:
        terminal.say("", 'Mend or remove them, or pass on_error="replace" or "skip" to the pipeline.')


def _counts(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {kind}" for kind, count in counts.most_common())


def _spread(values: Sequence[Any], show: Callable[[Any], str], key: Callable[[Any], Any] | None = None) -> str:
    ordered = sorted(values, key=key)
    return f"from {show(ordered[0])} to {show(ordered[-1])}, median {show(ordered[len(ordered) // 2])}"


def add_to(app: typer.Typer) -> None:
    app.command()(scan)
