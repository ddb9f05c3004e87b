"""`stoker check`: reviews programs without running them."""

import json
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stoker._text import printable

if TYPE_CHECKING:
    from stoker._tools.assistant.sources import Place


class Format(StrEnum):
    text = "text"
    json = "json"


def check(
    paths: Annotated[list[Path], typer.Argument(help="Python files, notebooks or folders.", readable=False)],
    format: Annotated[Format, typer.Option(help="How to print the findings.")] = Format.text,
    fix: Annotated[bool, typer.Option("--fix", help="Mend, in place, what can have only one meaning.")] = False,
) -> None:
    """Review code that uses stoker or DALI, without running it. Exits 1 on findings, and 2 on an unreadable file."""
    from stoker._tools.assistant.review import files_under, review_file

    records: list[dict[str, Any]] = []
    files, fixed, unreadable = list(dict.fromkeys(files_under(paths))), 0, 0
    for path in files:
        review = review_file(path, fix)
        fixed, unreadable = fixed + review.fixed, unreadable + bool(review.error)
        for place, code, message, is_fixable in review.findings:
            records.append(_record(path, place, code, message, is_fixable))
            if format is Format.text:
                _print(f"{path}:{place} {code} {message}")
        if review.error:
            records.append(_record(path, review.error.place, "STK000", review.error.reason, False))
            _print(str(review.error), err=True)
    findings, fixable = len(records) - unreadable, sum(record["fixable"] for record in records)
    if format is Format.json:
        typer.echo(json.dumps(records, indent=2))
    else:
        counts = {"fixed": fixed, "fixable with --fix": fixable, "file(s) with errors": unreadable}
        details = "".join(f", {count} {what}" for what, count in counts.items() if count)
        if findings or details or not files:
            _print(f"{findings} finding(s) in {len(files)} file(s){details}.", err=True)
    raise typer.Exit(2 if unreadable else 1 if findings else 0)


def _record(path: Path, place: "Place | None", code: str, message: str, is_fixable: bool) -> dict[str, Any]:
    where = place._asdict() if place else dict.fromkeys(["line", "column", "cell"])
    return {"file": str(path), **where, "code": code, "message": message, "fixable": is_fixable}


def _print(line: str, err: bool = False) -> None:
    typer.echo(printable(line), err=err)


def add_to(app: typer.Typer) -> None:
    app.command()(check)
