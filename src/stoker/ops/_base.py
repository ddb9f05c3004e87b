"""The class that stands for an operator."""

from collections.abc import Mapping
from inspect import Parameter, Signature
from typing import Any, ClassVar

from stoker._graph.catalogue import class_name
from stoker._graph.node import CallSite
from stoker._graph.operator import Operator
from stoker._graph.signatures import signature_of
from stoker._graph.tracing import DataNode, choose_device, plain_value, trace

_BY_POSITION = {"readers.tfrecord": ("path", "index_path", "features")}


class OperatorObject:
    """Keeps arguments for later. Each call adds a new operator to the graph, as a call of the `fn` function does.

    Its own attributes are mangled, because subclasses choose names freely.
    """

    _declaration: ClassVar[type[Operator]]
    _spelling: ClassVar[str]

    def __init_subclass__(cls, declaration: type[Operator] | None = None, name: str = "", **more: Any) -> None:
        super().__init_subclass__(**more)
        if declaration is not None:
            cls._declaration, cls._spelling = declaration, f"ops.{name or cls.__name__}"
            cls.__doc__ = declaration.describe()

    def __init__(self, **arguments: Any) -> None:
        self.__arguments = self.__checked(arguments, {})

    def __call__(self, *inputs: Any, **arguments: Any) -> Any:
        return trace(self._declaration, inputs, self._with_kept(arguments), self._spelling)

    @property
    def device(self) -> str:
        return self.__arguments.get("device", "cpu")

    @property
    def preserve(self) -> bool:
        return self.__arguments.get("preserve", False)

    def _with_kept(self, arguments: Mapping[str, Any], replaceable: tuple[str, ...] = ()) -> dict[str, Any]:
        kept = {key: value for key, value in self.__arguments.items() if key not in replaceable}
        return self.__arguments | self.__checked(arguments, kept)

    def __checked(self, given: Mapping[str, Any], kept: Mapping[str, Any]) -> dict[str, Any]:
        """Converts constants now, so that a mistake is reported on its own line and a list may be changed later."""
        declaration, own = self._declaration, ("device", "name")
        try:
            arguments = declaration.canonical_arguments({key: given[key] for key in given if key not in own})
            for key, value in arguments.items():
                if not isinstance(value, DataNode):
                    arguments[key] = declaration.arguments[key].convert(plain_value(value))
            arguments |= {key: given[key] for key in own if given.get(key) is not None}
            if "device" in arguments:
                choose_device(declaration, arguments["device"], ())
            if twice := sorted(arguments.keys() & kept.keys()):
                raise ValueError(f"'{twice[0]}' was already given to the constructor. Give it in only one place.")
        except (TypeError, ValueError) as error:
            raise CallSite.here(self._spelling).blame(error) from None
        return arguments


def make_class(declaration: type[Operator], name: str) -> tuple[str, type[OperatorObject]]:
    by_position = _BY_POSITION.get(declaration.operator_name, ())

    def initialize(self: OperatorObject, *values: Any, **arguments: Any) -> None:
        if len(values) > len(by_position) or not arguments.keys().isdisjoint(by_position[: len(values)]):
            allowed = f"only {', '.join(by_position)} may go by position, and each once" if by_position else None
            error = TypeError(f"{allowed or 'its arguments go by keyword'}. Give the inputs when you call the object.")
            raise CallSite.here(self._spelling).blame(error)
        OperatorObject.__init__(self, **dict(zip(by_position, values, strict=False)), **arguments)

    # Any argument may be left for the call. The signature is the method's, so that subclasses do not inherit it.
    keywords = [
        parameter.replace(default=None) if parameter.default is Parameter.empty else parameter
        for parameter in signature_of(declaration).parameters.values()
        if parameter.kind == Parameter.KEYWORD_ONLY and parameter.name not in by_position
    ]
    keywords[:0] = [Parameter(key, Parameter.POSITIONAL_OR_KEYWORD, default=None) for key in by_position]
    initialize.__signature__ = Signature([Parameter("self", Parameter.POSITIONAL_ONLY), *keywords])  # type: ignore[attr-defined]
    dotted = class_name(name)
    short = dotted.rpartition(".")[2]
    return short, type(short, (OperatorObject,), {"__init__": initialize}, declaration=declaration, name=dotted)
