"""Gives each declared operator its function, or its reader class, in `ndd`."""

from inspect import Parameter, Signature
from typing import Any

from stoker._engine.state import KeepsState
from stoker._graph import namespace
from stoker._graph.catalogue import class_name
from stoker._graph.operator import Operator
from stoker._graph.signatures import signature_of
from stoker._operators.readers.reader import Reader as ReaderOperator
from stoker.dynamic._calls import call
from stoker.dynamic._readers import DynamicReader
from stoker.dynamic._stateful import with_state


def populate() -> None:
    namespace.populate("stoker.dynamic", _make, known_as="ndd")


def _make(declaration: type[Operator], dotted: str) -> tuple[str, Any] | None:
    name = dotted.rpartition(".")[2]
    if dotted != declaration.operator_name and not dotted.startswith("experimental."):
        return None  # dynamic mode is younger than the old names
    if name == "external_source":  # the class ExternalSource stands for it
        return None
    if issubclass(declaration, ReaderOperator):
        members = {
            "_declaration": declaration,
            "__doc__": f"{declaration.describe()}\n\n{DynamicReader.__doc__}",
            "__signature__": _signature(declaration, dict.fromkeys(["name", "enable_checkpointing", "max_batch_size"])),
        }
        return class_name(name), type(class_name(name), (DynamicReader,), members)

    spelling = f"ndd.{dotted}"

    def function(*inputs: Any, **arguments: Any) -> Any:
        return call(declaration, inputs, arguments, spelling)

    function.__name__ = function.__qualname__ = name
    lines = [line for line in declaration.describe().splitlines() if not line.startswith("    seed = ")]
    function.__doc__ = "\n".join(lines).replace("Devices: cpu, mixed.", "Devices: cpu, gpu.")
    extra = {"rng": None} if declaration.is_random else {}
    function.__signature__ = _signature(declaration, extra, "seed")  # type: ignore[attr-defined]
    if issubclass(declaration, KeepsState):
        return name, with_state(function, declaration, declaration.initial_state)
    return name, function


def _signature(declaration: type[Operator], extra: dict[str, Any], *dropped: str) -> Signature:
    kept = [p for p in signature_of(declaration).parameters.values() if p.name not in ("name", *dropped, *extra)]
    added = {"batch_size": None, **extra}
    return Signature([*kept, *(Parameter(name, Parameter.KEYWORD_ONLY, default=added[name]) for name in added)])
