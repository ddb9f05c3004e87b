"""`stoker run`: Python, with stoker in DALI's place."""

import os
import sys
from typing import Annotated

import typer

from stoker import compat

# Everything from the script's name on is the program's, --help included.
CONTEXT_SETTINGS = {"ignore_unknown_options": True, "allow_interspersed_args": False}


def run(
    command: Annotated[
        list[str],
        typer.Argument(
            metavar="SCRIPT", help="What you would type after python: a script or -m MODULE, then arguments."
        ),
    ],
) -> None:
    """Run a DALI program unchanged: its imports of nvidia.dali get stoker."""
    compat.install()
    # A new interpreter in this process, so that arguments, signals, tracebacks and exit codes are Python's own.
    os.execv(sys.executable, [sys.executable, *command])


def add_to(app: typer.Typer) -> None:
    app.command(context_settings=CONTEXT_SETTINGS)(run)
