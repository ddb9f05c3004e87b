"""What the commands print, in one style."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn
from rich.text import Text

from stoker._text import printable

_LABEL_WIDTH = 9

Sheet = Annotated[Path, typer.Option("--output", "-o", dir_okay=False, help="The contact sheet to write, as PNG.")]


class Terminal:
    def __init__(self, stderr: bool = False) -> None:
        self._console = Console(stderr=stderr, highlight=False, soft_wrap=True)

    def say(self, label: str, text: object, style: str = "cyan") -> None:
        """Prints one line. File names end up here, so nothing in `text` is taken as markup or as a control code."""
        self._console.print(Text.assemble((label.ljust(_LABEL_WIDTH), f"bold {style}"), printable(str(text))))

    def report(self, error: Exception) -> None:
        lines = "\n".join([str(error), *getattr(error, "__notes__", ())]).split("\n")
        for number, line in enumerate(lines):
            self.say("" if number else "Error", line, "red")

    @contextmanager
    def progress(self) -> Iterator[Progress]:
        columns = (
            TextColumn(f"{{task.description:{_LABEL_WIDTH - 1}}}", "bold cyan"),
            BarColumn(),
            TaskProgressColumn(),
            TextColumn("{task.fields[note]}"),
        )
        console = self._console
        with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
            yield progress

    @contextmanager
    def reporting_problems(self) -> Iterator[None]:
        """Turns warnings, and errors that the user can mend, into plain lines. An error ends the command."""
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *details, **more: self.say("Note", message, "yellow")
            try:
                yield
            except (RuntimeError, OSError, ValueError, MemoryError) as error:
                Terminal(stderr=True).report(error)
                raise typer.Exit(1) from None


def check_writable(path: Path | None) -> None:
    """So that a mistyped path is reported before the work, and not after it."""
    if path is not None and not path.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {str(path.parent)!r} to write {path.name!r} in.")


def byte_size(count: float) -> str:
    for unit in ("bytes", "KB", "MB", "GB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:,.1f} TB"
