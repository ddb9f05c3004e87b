"""Turns a function into an operator's declaration."""

import copy
import dataclasses
import inspect
import re
import types
from collections.abc import Callable, Iterable, Mapping
from enum import IntEnum
from inspect import Parameter
from pathlib import Path
from typing import Any, Literal, Union, get_args, get_origin

import numpy as np

from stoker._data.dtypes import DALIDataType
from stoker._engine.state import KeepsState, encode_state
from stoker._graph import namespace
from stoker._graph.arguments import REQUIRED, Arg
from stoker._graph.operator import Input, Operator, RandomOperator
from stoker.custom._bodies import SUPPLIED, Bodies, Function, FunctionOperator
from stoker.custom._samples import Spec
from stoker.fn._function import make_function

_KINDS = {kind.__name__: kind for kind in (bool, int, float, str, Path)}
_SEQUENCE = re.compile(r"(?:[\w.]+\.)?(list|tuple|sequence)\[(bool|int|float|str)(?:, (?:\2|\.\.\.))*\]")
_TAKEN = frozenset(("device", "name", "batch_size", "constants", "given", "operator_name", "arguments", "rng"))
_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)


def operator(
    function: Callable[..., Any] | None = None,
    /,
    *,
    name: str | None = None,
    output: Any = None,
    num_outputs: int = 1,
    zeroed: bool = False,
    cupy: Callable[..., Any] | bool = False,
    cuda: str | None = None,
    state: Mapping[str, Any] | None = None,
    pure: bool = False,
) -> Any:
    """Declares `fn.name`, `ops.Name` and `ndd.name` from a function of one sample, and gives the first of them.

    The function's first parameters are the inputs, as read-only NumPy arrays. Those with a default, and keyword-only
    ones, are arguments: the default may be an `Arg`. It can also ask for `out`, the array to fill; for `rng`, a NumPy
    Generator that is seeded for the sample; and for `state`. Its docstring is the help text.

    Args:
        name: The operator's name, which may have dots. By default, the function's.
        output: A `Spec`, or a function from the inputs' specs and the arguments to one. A list, for several outputs.
        num_outputs: How many arrays the function returns, or finds in `out`.
        zeroed: Whether outputs start as zeros. Otherwise they start with any values.
        cupy: The body for the GPU, on CuPy arrays. True says that the function itself works on those too.
        cuda: Or else CUDA C++ source that defines `__device__ void run(const Sample& sample)`.
        state: What the dictionary `state` holds at first. Samples are then taken in order, and checkpoints save it.
        pure: Promises that the result follows from the inputs, the arguments and `rng` alone. Equal calls are then
            merged, and dynamic mode may put a call off or run it ahead.
    """

    def declare(function: Callable[..., Any]) -> Any:
        dotted = name or getattr(function, "__name__", "")
        try:
            inputs, is_variadic, arguments = _read_signature(function)
            if isinstance(output, DALIDataType | np.dtype) or (
                isinstance(output, type) and issubclass(output, np.generic)
            ):
                raise TypeError("'output' is a type alone. Give a custom.Spec, which has the shape too.")
            known = [*arguments, *SUPPLIED]
            on_gpu = function if cupy is True else cupy
            bodies = Bodies(
                Function(function, known),
                Function(on_gpu, known) if on_gpu else None,
                cuda,
                Function(output, list(arguments)) if callable(output) else output,
                num_outputs,
                zeroed,
                tuple(arguments),
                _list_arguments(function, arguments),
            )
            _check(bodies, state)
        except TypeError as error:
            raise TypeError(f"Cannot declare the operator '{dotted}': {error}") from None
        members = {"inputs": inputs, "variadic": is_variadic, "_bodies": bodies, "__doc__": function.__doc__ or ""}
        members |= {"__module__": function.__module__, "__qualname__": getattr(function, "__qualname__", dotted)}
        members["is_pure"] = bool(pure)
        members["devices"] = ("cpu", "gpu") if on_gpu or cuda else ("cpu",)
        bases: list[type[Operator]] = [FunctionOperator, *[RandomOperator] * bodies.asks_for("rng")]
        if state is not None:
            bases.append(KeepsState)
            members["initial_state"] = copy.deepcopy(dict(state))
        declaration = new_declaration(dotted, bases, members, arguments)
        namespace.refresh()
        made = make_function(declaration, dotted)[1]
        vars(made).update(__wrapped__=function, _declaration=declaration)
        return made

    if function is not None and not callable(function):
        raise TypeError(f"custom.operator decorates a function. Give a name by keyword: name={function!r}.")
    return declare if function is None else declare(function)


def new_declaration(
    name: str, bases: Iterable[type[Operator]], members: Mapping[str, Any], arguments: Mapping[str, Arg]
) -> type[Operator]:
    bases = tuple(bases)
    if any(part.startswith("_") for part in name.split(".")):
        raise ValueError(f"An operator's name cannot start with an underscore, so not {name!r}. Give name=.")
    for argument in arguments:
        is_taken = argument in _TAKEN or argument in members or any(hasattr(base, argument) for base in bases)
        if is_taken or argument.startswith("_") or not argument.isidentifier():
            raise TypeError(f"Cannot declare the operator '{name}': no argument can be called {argument!r}. Rename it.")
    return types.new_class(name, bases, {"name": name}, lambda body: body.update(members, **arguments))


def _read_signature(function: Callable[..., Any]) -> tuple[tuple[Input, ...], bool, dict[str, Arg]]:
    inputs: list[Input] = []
    arguments: dict[str, Arg] = {}
    is_variadic = False
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        name, kind, default = parameter.name, parameter.kind, parameter.default
        if kind is Parameter.VAR_KEYWORD:
            raise TypeError(f"**{name} does not say which arguments there are. Give each a parameter.")
        if name in SUPPLIED:
            continue
        if kind is Parameter.KEYWORD_ONLY or (
            kind in _POSITIONAL and default is not None and default is not Parameter.empty
        ):
            arguments[name] = _argument(parameter)
            continue
        if place != len(inputs):
            raise TypeError(f"the input '{name}' must come before the other parameters. Put * before arguments.")
        if name in ("device", "name", "batch_size", "seed", "preserve"):
            raise TypeError(f"no input can be called {name!r}. Rename it.")
        is_variadic = kind is Parameter.VAR_POSITIONAL
        inputs.append(Input(name, "Batches." if is_variadic else "A batch.", optional=is_variadic or default is None))
    return tuple(inputs), is_variadic, arguments


def _argument(parameter: Parameter) -> Arg:
    default = REQUIRED if parameter.default is Parameter.empty else parameter.default
    if isinstance(default, Arg):
        argument = dataclasses.replace(default, name=parameter.name)  # one Arg may serve several operators
    else:
        many = isinstance(default, list | tuple) and len(default) > 0
        kinds = set(map(type, default if many else [default]))
        found = float if kinds == {int, float} else kinds.pop() if len(kinds) == 1 else object
        annotation = _without_none(parameter.annotation)
        choices = get_args(annotation) if get_origin(annotation) is Literal else ()
        if len(set(map(type, choices))) == 1:
            annotation = type(choices[0])
        kind = _KINDS.get(getattr(annotation, "__name__", str(annotation)), found)
        if sequence := _sequence_annotation(parameter):
            kind, many = _KINDS[sequence[2]], True
        if kind not in _KINDS.values() and not issubclass(kind, IntEnum):
            kind, many = object, False
        varies = kind in (bool, int, float, object)
        argument = Arg(kind, default, "", many=many, per_sample=varies, choices=choices, name=parameter.name)
    if argument.default is not None and argument.default is not REQUIRED:
        argument.default = argument.convert(argument.default)
    return argument


def _sequence_annotation(parameter: Parameter) -> re.Match[str] | None:
    """The container and the items' kind, of one such as `tuple[float, ...]`. As text, since it may be only that."""
    return _SEQUENCE.fullmatch(str(_without_none(parameter.annotation)).lower())


def _list_arguments(function: Callable[..., Any], arguments: Mapping[str, Arg]) -> tuple[str, ...]:
    """Those that the function expects as lists. A tuple would not do: NumPy indexes with the two differently."""

    def is_list(parameter: Parameter) -> bool:
        sequence = _sequence_annotation(parameter)
        return isinstance(parameter.default, list) or (sequence is not None and sequence[1] == "list")

    parameters = inspect.signature(function).parameters
    return tuple(name for name, argument in arguments.items() if argument.many and is_list(parameters[name]))


def _without_none(annotation: Any) -> Any:
    """`float | None` gives `float`, also as the text that `from __future__ import annotations` leaves."""
    if isinstance(annotation, str):
        return annotation.removesuffix(" | None")
    kinds = [kind for kind in get_args(annotation) if kind is not types.NoneType]
    return kinds[0] if get_origin(annotation) in (Union, types.UnionType) and len(kinds) == 1 else annotation


def _check(bodies: Bodies, state: Mapping[str, Any] | None) -> None:
    if type(bodies.count) is not int or bodies.count < 1:
        raise TypeError(f"'num_outputs' must be a whole number of at least 1, not {bodies.count!r}.")
    if not isinstance(bodies.output, Function | Spec | list | tuple | None):
        raise TypeError(f"'output' must be a custom.Spec, or a function that gives one, not {bodies.output!r:.60}.")
    if not isinstance(bodies.cuda, str | None):
        raise TypeError(f"'cuda' must be source code in a string, not {type(bodies.cuda).__name__}.")
    if bodies.cuda and bodies.cupy:
        raise TypeError("'cuda' and 'cupy' are both for the GPU. Give only one of them.")
    if bodies.output is None and (bodies.cuda or bodies.zeroed or bodies.asks_for("out")):
        raise TypeError("'out', 'cuda' and 'zeroed' need the output's shape and type beforehand. Give 'output'.")
    if bodies.asks_for("state") != (state is not None):
        raise TypeError("give both the decorator and the function a 'state', or neither.")
    if state is not None:
        if not isinstance(state, Mapping):
            raise TypeError(f"'state' must be a dictionary, not {type(state).__name__}.")
        if bodies.cuda or bodies.cupy:
            raise TypeError("an operator with a 'state' runs only on the CPU. Leave out 'cuda' and 'cupy'.")
        encode_state(dict(state))
