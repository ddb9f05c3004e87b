"""`stoker migrate`: rewrites a program for stoker, or for dynamic mode."""

import difflib
import itertools
import os
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stoker._text import printable
from stoker._tools.terminal import Terminal

if TYPE_CHECKING:
    from stoker._tools.assistant.migrate.report import Migration
    from stoker._tools.assistant.sources import Source

SOMETHING_LEFT, FAILED = 1, 2


class Target(StrEnum):
    DYNAMIC = "dynamic"
    STOKER = "stoker"


def migrate(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A Python file or a notebook.")],
    arguments: Annotated[
        list[str] | None, typer.Argument(metavar="[-- ARGUMENTS]", help="For the program, under --verify.")
    ] = None,
    to: Annotated[
        Target, typer.Option(help="dynamic: turn pipelines into dynamic mode. stoker: change DALI's imports.")
    ] = Target.DYNAMIC,
    write: Annotated[bool, typer.Option("--write", help="Change the file, and keep the old one as FILE.bak.")] = False,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write the result here instead.")] = None,
    verify: Annotated[
        bool, typer.Option("--verify", help="RUN both versions of the program, and compare their first batches.")
    ] = False,
    batches: Annotated[int, typer.Option(min=1, help="How many batches --verify compares.")] = 3,
    timeout: Annotated[float, typer.Option(min=0, help="Seconds that --verify gives each version.")] = 120,
) -> None:
    """Rewrite a program, and print the difference. Exits 1 if something was left for you, and 2 on a failure."""
    from stoker._tools.assistant.migrate.verify import Script, VerificationError
    from stoker._tools.assistant.migrate.verify import verify as compare
    from stoker._tools.assistant.sources import SourceError, read_source

    if write and output:
        raise typer.BadParameter("give either --write or --output.")
    if arguments and not verify:
        raise typer.BadParameter("migrate takes one file. More arguments are for the program that --verify runs.")
    terminal = Terminal(stderr=True)
    try:
        source = read_source(file)
        if output and output.exists() and os.path.samefile(output, file):
            raise SourceError(output, "that is the file itself. Use --write, which keeps a backup.")
        migration = _migrated(source, to)
        source.encode(migration.code)  # so that a diff is never shown that could not be written
        is_changed = migration.code != source.code
        _print_diff(source, migration.code)
        _report(terminal, source, migration)
        if verify and is_changed:
            if source.notebook:
                raise SourceError(file, "--verify runs scripts. Export the notebook as one first.")
            program = Script(file, arguments or (), batches, timeout)
            terminal.say("Verified", compare(program, source.text, migration.code), "green")
        if output:
            source.write(migration.code, output)
            terminal.say("Wrote", output)
        elif write and is_changed:
            terminal.say("Wrote", f"{file}, and kept the original as {_replace(source, migration.code)}")
        elif is_changed:
            terminal.say("Next", "Nothing was written. Add --write or --output PATH.")
    except (SourceError, VerificationError) as error:
        terminal.report(error)
        raise typer.Exit(FAILED) from None
    if migration.left:
        raise typer.Exit(SOMETHING_LEFT)


def _migrated(source: "Source", to: Target) -> "Migration":
    from stoker._tools.assistant.migrate.dynamic import to_dynamic
    from stoker._tools.assistant.migrate.renaming import to_stoker
    from stoker._tools.assistant.sources import SourceError

    try:
        return (to_dynamic if to is Target.DYNAMIC else to_stoker)(source.module)
    except RecursionError:
        raise SourceError(source.path, "its expressions are nested too deeply to follow.") from None


def _print_diff(source: "Source", code: str) -> None:
    old, new = (text.removesuffix("\n").split("\n") for text in (source.code, code))
    colours = {"+": "green", "-": "red", "@": "cyan"}
    for line in difflib.unified_diff(old, new, str(source.path), str(source.path), lineterm=""):
        shown = "\t".join(map(printable, line.split("\t")))
        encoding = sys.stdout.encoding or "utf-8"
        typer.secho(shown.encode(encoding, "backslashreplace").decode(encoding), fg=colours.get(line[:1]))


def _report(terminal: Terminal, source: "Source", migration: "Migration") -> None:
    groups = (
        ("Changed", "green", migration.done),
        ("Note", "cyan", migration.notes),
        ("Left", "yellow", migration.left),
    )
    for label, style, remarks in groups:
        for line, column, message in remarks:
            terminal.say(label, f"{source.path}:{source.place(line, column)} {message}", style)
    if not (migration.done or migration.left):
        terminal.say("Done", f"{source.path} has nothing to migrate.")


def _replace(source: "Source", code: str) -> Path:
    """Gives the backup, which never replaces an earlier one."""
    from stoker._tools.assistant.sources import SourceError, write_bytes

    names = (Path(f"{source.path}.bak{f'.{number}' if number else ''}") for number in itertools.count())
    backup = next(name for name in names if not os.path.lexists(name))
    write_bytes(backup, source.data, like=source.path)
    try:
        source.write(code)
    except SourceError:
        backup.unlink()
        raise
    return backup


def add_to(app: typer.Typer) -> None:
    app.command()(migrate)
