"""Gives each declared operator its function, or its reader class, in `ndd`."""

import sys
from collections.abc import Callable
from inspect import Parameter, Signature
from types import ModuleType
from typing import Any

from stoker._graph import namespace
from stoker._graph.operator import Operator, suggest
from stoker._operators.readers.reader import Reader as ReaderOperator
from stoker.dynamic._calls import call
from stoker.dynamic._readers import Reader
from stoker.fn._function import signature_of

_ROOT = "stoker.dynamic"
_READER_NAMES = {"coco": "COCO", "mxnet": "MXNet", "tfrecord": "TFRecord"}
_MEMBERS: dict[type[Operator], tuple[str, Any] | None] = {}


def populate() -> None:
    namespace.populate(_ROOT, _member)
    for name, module in list(sys.modules.items()):
        if name.startswith(_ROOT) and vars(module).get("__getattr__") and not name.startswith(f"{_ROOT}.pytorch"):
            vars(module)["__getattr__"] = _finder(module)


def _finder(module: ModuleType) -> Callable[[str], Any]:
    def find(name: str) -> Any:
        if not name.startswith("_"):
            populate()  # it may have been declared since
        if name in vars(module):
            return vars(module)[name]
        public = [known for known in vars(module) if not known.startswith("_")]
        remedy = suggest(name, public)
        if (as_class := _class_name(name)) in public:
            spelling = f"ndd{module.__name__.removeprefix(_ROOT)}.{as_class}"
            remedy = f" In dynamic mode it is a class that keeps its place: make one with {spelling}(...)."
        raise AttributeError(f"{module.__name__} has no operator '{name}'.{remedy}")

    return find


def _member(declaration: type[Operator]) -> tuple[str, Any] | None:
    if declaration not in _MEMBERS:
        _MEMBERS[declaration] = _make(declaration)
    return _MEMBERS[declaration]


def _make(declaration: type[Operator]) -> tuple[str, Any] | None:
    name = declaration.operator_name.rpartition(".")[2]
    if name == "external_source":  # the class ExternalSource stands for it
        return None
    if issubclass(declaration, ReaderOperator):
        members = {
            "_declaration": declaration,
            "__doc__": f"{declaration.describe()}\n\n{Reader.__doc__}",
            "__signature__": _signature(declaration, {"name": None, "enable_checkpointing": None}),
        }
        return _class_name(name), type(_class_name(name), (Reader,), members)

    spelling = f"ndd.{declaration.operator_name}"

    def function(*inputs: Any, **arguments: Any) -> Any:
        return call(declaration, inputs, arguments, spelling)

    function.__name__ = function.__qualname__ = name
    lines = [line for line in declaration.describe().splitlines() if not line.startswith("    seed = ")]
    function.__doc__ = "\n".join(lines).replace("Devices: cpu, mixed.", "Devices: cpu, gpu.")
    extra = {"rng": None} if declaration.is_random else {}
    function.__signature__ = _signature(declaration, extra, "seed")  # type: ignore[attr-defined]
    return name, function


def _signature(declaration: type[Operator], extra: dict[str, Any], *dropped: str) -> Signature:
    kept = [p for p in signature_of(declaration).parameters.values() if p.name not in ("name", *dropped, *extra)]
    added = {"batch_size": None, **extra}
    return Signature([*kept, *(Parameter(name, Parameter.KEYWORD_ONLY, default=added[name]) for name in added)])


def _class_name(name: str) -> str:
    return _READER_NAMES.get(name) or name.title().replace("_", "")
