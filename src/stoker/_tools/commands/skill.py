"""`stoker skill install`: gives a coding agent the guide to dynamic mode."""

from pathlib import Path
from typing import Annotated

import typer

from stoker._tools.terminal import Terminal

_FOLDER_HELP = "Where your agent keeps skills. By default .agents/skills, or .claude/skills if only .claude is here."


def install(folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help=_FOLDER_HELP)] = None) -> None:
    """Copy the skill to DIR/stoker-dynamic-mode. An old copy is updated, and an edited one is never overwritten."""
    from stoker._tools.assistant import skill

    terminal = Terminal()
    with terminal.reporting_problems():
        target, outcome = skill.install(folder or skill.default_folder())
        terminal.say(outcome, target)


def add_to(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True, help="The skill that teaches coding agents dynamic mode.")
    group.command()(install)
    app.add_typer(group, name="skill")
