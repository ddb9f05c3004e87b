"""Finds the pipeline that `script.py:name` stands for."""

import ast
import importlib
import importlib.util
import inspect
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

import typer

from stoker import Pipeline, compat
from stoker._graph.operator import suggest
from stoker._text import printable
from stoker.errors import StokerError
from stoker.pipeline._definition import defaults_of

Target = Annotated[
    str,
    typer.Argument(
        metavar="SCRIPT.py:NAME", help="A pipeline, a pipeline_def function, or anything that returns a pipeline."
    ),
]
Arguments = Annotated[
    list[str] | None,
    typer.Option("--arg", metavar="NAME=VALUE", help="An argument of the function: a Python literal, or else text."),
]
BatchSize = Annotated[int | None, typer.Option(min=1, help="By default the script's, or else 32.")]
Threads = Annotated[int | None, typer.Option(min=1, help="CPU worker threads.")]
DeviceId = Annotated[int | None, typer.Option(min=0, help="The GPU to use.")]
Seed = Annotated[int | None, typer.Option(help="Fixes every random choice.")]

_BATCH_SIZE = 32


@contextmanager
def open_pipeline(
    target: str,
    arguments: list[str] | None,
    batch_size: int | None,
    num_threads: int | None,
    device_id: int | None,
    seed: int | None,
) -> Iterator[Pipeline]:
    """The script runs as an import does, so its `__main__` block is left out."""
    options = {"batch_size": batch_size, "num_threads": num_threads, "device_id": device_id, "seed": seed}
    given = dict(map(_parse, arguments or ())) | {name: value for name, value in options.items() if value is not None}
    source, _, name = target.rpartition(":")
    if not source or not name.isidentifier():
        raise ValueError(f"Name the pipeline after the script, as in {printable(source or target)}:train.")
    try:
        with closing(_load(source, name, given)) as pipe:
            yield pipe
    except (RuntimeError, OSError, ValueError) as error:
        if not isinstance(error, StokerError):  # ours say where already
            _note_line(error, source)
        raise


def _note_line(error: Exception, source: str) -> None:
    """No traceback is shown for these errors, so this names the script's line that led to one."""
    module_file = getattr(sys.modules.get(source), "__file__", None)
    script = Path(module_file or source).absolute()
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if Path(frame.filename) == script]
    if frames:
        error.add_note(f"{type(error).__name__} at {printable(script.name)}:{frames[-1].lineno}: {frames[-1].line}")


def _load(source: str, name: str, given: dict[str, Any]) -> Pipeline:
    if "nvidia.dali" not in sys.modules:
        compat.install()
    module = _import(source)
    if not hasattr(module, name):
        raise ValueError(
            f"{printable(source)} defines no '{name}' when it is imported.{suggest(name, list(vars(module)))}"
        )
    found = getattr(module, name)
    if not isinstance(found, Pipeline) and callable(found):
        found = _call(found, name, given)
    elif given and isinstance(found, Pipeline):
        raise ValueError(f"'{name}' is already a pipeline, so {', '.join(given)} cannot be set. Name its function.")
    if not isinstance(found, Pipeline):
        raise ValueError(f"'{name}' must be a pipeline or return one, but it gave {type(found).__name__}.")
    return found


def _call(function: Callable[..., Any], name: str, given: dict[str, Any]) -> Any:
    signature = inspect.signature(function)
    parameters = signature.parameters
    if "batch_size" in parameters and parameters["batch_size"].default is inspect.Parameter.empty:
        given.setdefault("batch_size", _BATCH_SIZE)
    defaults = defaults_of(function)  # pipeline_def's function takes Pipeline's arguments too
    shared = () if defaults is None else (*inspect.signature(Pipeline).parameters, *defaults)
    try:
        signature.bind(**{key: value for key, value in given.items() if key in parameters or key not in shared})
    except TypeError as error:
        raise ValueError(f"Cannot call {name}({', '.join(parameters)}): {error}. Use --arg NAME=VALUE.") from None
    if defaults is not None and defaults.get("batch_size") is None:
        given.setdefault("batch_size", _BATCH_SIZE)
    return function(**given)


def _parse(argument: str) -> tuple[str, Any]:
    name, equals, text = argument.partition("=")
    if not (equals and name.isidentifier()):
        raise ValueError(f"--arg takes NAME=VALUE, not {argument!r}.")
    try:
        return name, ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        return name, text


def _import(source: str) -> ModuleType:
    sys.argv = [source]  # a script that parses its arguments must not see ours
    if not source.endswith(".py"):
        sys.path.insert(0, "")
        try:
            return importlib.import_module(source)
        except ModuleNotFoundError as error:
            raise ValueError(f"Cannot import {source!r}: {error}. A script's name ends in .py.") from None
    path = Path(source).absolute()
    if not path.is_file():
        raise FileNotFoundError(f"There is no script {source!r}.")
    sys.path.insert(0, str(path.parent))
    # Under its own name, spawned workers can import it too.
    name = path.stem if path.stem.isidentifier() and path.stem not in sys.modules else "_stoker_script"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
