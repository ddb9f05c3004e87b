"""The `stoker` command."""

import importlib
import pkgutil
from typing import Annotated

import typer

import stoker
from stoker._tools import commands

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for _module in pkgutil.iter_modules(commands.__path__, f"{commands.__name__}."):
    importlib.import_module(_module.name).add_to(app)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"stoker {stoker.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Reads, decodes and augments training data fast enough to keep GPUs fed."""


def main() -> None:
    app(prog_name="stoker")
