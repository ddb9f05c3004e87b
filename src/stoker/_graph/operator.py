"""The base class of operators. A subclass is the one declaration that every front end is generated from."""

from __future__ import annotations

import difflib
import inspect
import keyword
import os
import sys
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from stoker._caller import user_frame
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType
from stoker._graph.arguments import REQUIRED, Arg, hint
from stoker._graph.catalogue import OLD_NAMES
from stoker._graph.coercion import coerced
from stoker._graph.registry import Registry

if TYPE_CHECKING:
    from stoker._graph.call import Call

REGISTRY: Registry[type[Operator]] = Registry()
"""A name that starts with an underscore is for the engine's own use."""

ON_REPLACED: list[Callable[[], None]] = []


class Input(NamedTuple):
    name: str
    doc: str
    optional: bool = False
    on_host: bool = False  # planning reads its values, so it stays on the CPU whatever the operator's device
    shape_only: bool = False  # its values are never read, so it may be on either device


class Output(NamedTuple):
    shapes: np.ndarray
    dtype: DALIDataType
    layout: str = ""


@dataclass
class Plan:
    outputs: Sequence[Output]
    parameters: Any = None


def is_built_in(declaration: type[Operator]) -> bool:
    return declaration.__module__.startswith("stoker.")


class Operator:
    """Declare one with `class Flip(Operator, name="flip")`, a docstring, `inputs`, and an `Arg` for each argument.

    An operator implements `execute`. That *plans* one batch, for either device: it checks the inputs, finds the
    outputs' shapes with whole-array operations, allocates them through `call`, and queues the native work that fills
    them on `call.lane`. It runs on several threads at once, for different batches, so it must not change the operator.
    Raise ValueError or TypeError with a plain sentence: the operator's name and the user's line are added.
    """

    operator_name: ClassVar[str]
    arguments: ClassVar[dict[str, Arg]]
    inputs: ClassVar[tuple[Input, ...]] = ()
    variadic: ClassVar[bool] = False  # the last input may repeat
    devices: ClassVar[tuple[str, ...]] = ("cpu", "gpu")
    renamed: ClassVar[Mapping[str, str]] = {}  # old argument names
    is_random: ClassVar[bool] = False
    keys_may_vary: ClassVar[bool] = False  # it draws from `call.keys`, and never from `call.key`
    is_stateful: ClassVar[bool] = False  # a feed keeps its state, and gives each batch a `call.ticket`
    is_pure: ClassVar[bool] = True  # equal calls give equal results; False in a user's class that does not set it
    takes_turns: ClassVar[bool] = False  # it calls the user's code, which must see the batches in order
    reads_files: ClassVar[bool] = False  # which may change, or take long
    gives_samples: ClassVar[bool] = False  # its ticket says which, so it implements `select_samples`
    leaves_gaps: ClassVar[bool] = False  # a ragged output is given to the caller as it lies, without being packed
    defers_output: ClassVar[bool] = False  # `execute` may return a Deferred
    accepts_deferred: ClassVar[bool] = False  # its first input may be one; in an "elementwise" pass, any input
    passes: ClassVar[tuple[str, ...]] = ("image",)  # the kinds of fused pass that it can be a step of
    input_count = 0  # set when the operator is called, for an `output_count` that follows an optional input

    preserve = Arg(bool, False, "Runs the operator even if nothing uses its outputs.")
    bytes_per_sample_hint = hint(int, (0,), "memory comes from a pool that adapts", many=True)

    def __init_subclass__(cls, name: str | None = None) -> None:
        cls.arguments = {key: value for key in dir(cls) if isinstance(value := getattr(cls, key), Arg)}
        if not is_built_in(cls) and "is_pure" not in vars(cls):
            cls.is_pure = False
        if name is not None:
            if not is_built_in(cls):
                _check_name(name)
            old = REGISTRY.declared.get(name)
            if old is not None and not _is_redeclared(old, cls):
                raise ValueError(
                    f"An operator named '{name}' already exists, in {origin_of(old)}. Choose another name."
                )
            cls.operator_name, REGISTRY[name] = name, cls
            for listener in ON_REPLACED if old is not None and name not in REGISTRY.modules else ():
                listener()

    def __init__(self, constants: Mapping[str, Any], per_sample: Collection[str] = ()) -> None:
        """`constants` and `per_sample` hold only declared names: see `canonical_arguments`."""
        self.constants = {name: self.arguments[name].convert(value) for name, value in constants.items()}
        self.given = frozenset((*constants, *per_sample))
        self.remembered_plans: dict[Any, Any] = {}  # see remembering.py
        vars(self).update({name: argument.default for name, argument in self.arguments.items()}, **self.constants)
        for name in per_sample:
            if not self.arguments[name].per_sample:
                raise TypeError(f"'{name}' must be a constant: it cannot vary from sample to sample.")
        for name, argument in self.arguments.items():
            if argument.default is REQUIRED and name not in self.given:
                raise TypeError(f"the argument '{name}' is required. {argument.doc}")
        self.check()

    @classmethod
    def canonical_arguments(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """Drops None values, follows old names, refuses unknown ones, and converts numbers as DALI does."""
        arguments = {}
        for name, value in given.items():
            if value is None:  # whatever the name, so programs carry arguments that no operator has any more
                continue
            if name in cls.renamed:
                if given.get(cls.renamed[name]) is not None:
                    raise TypeError(f"'{name}' is an old name for '{cls.renamed[name]}'. Give only the new one.")
                name = cls.renamed[name]
            if name == "seed" and name not in cls.arguments:
                warnings.warn(f"{cls.operator_name} draws nothing at random, so 'seed' has no effect.", stacklevel=5)
            elif name not in cls.arguments:
                raise TypeError(f"unknown argument '{name}'.{suggest(name, [*cls.arguments, 'device', 'name'])}")
            elif value is not DALIDataType.NO_TYPE or cls.arguments[name].default is REQUIRED:
                arguments[name], warning = coerced(cls.arguments[name], value) if is_built_in(cls) else (value, None)
                if warning:
                    warnings.warn(f"{cls.operator_name}: {warning}", stacklevel=user_frame()[1])
        return arguments

    @classmethod
    def describe(cls) -> str:
        """The help text: the docstring, then the inputs and arguments."""
        lines = [inspect.cleandoc(cls.__doc__ or ""), "", f"Devices: {', '.join(cls.devices)}."]
        if cls.inputs:
            lines += ["", "Inputs:", *(f"    {i.name}{' (optional)' * i.optional}: {i.doc}" for i in cls.inputs)]
        lines += ["", "Arguments:"]
        for argument in sorted(cls.arguments.values(), key=lambda argument: argument.is_hint):
            varies = "; may vary by sample" * argument.per_sample
            lines.append(
                f"    {argument.name} = {argument.default!s} ({argument.describe_kind()}{varies}): {argument.doc}"
            )
        return "\n".join(lines)

    def exclusive(self, *groups: str | tuple[str, ...]) -> None:
        """Refuses arguments from more than one of the groups."""
        named = [[n for n in ([group] if isinstance(group, str) else group) if n in self.given] for group in groups]
        clashing = [names[0] for names in named if names]
        if len(clashing) > 1:
            raise ValueError(f"'{clashing[0]}' and '{clashing[1]}' cannot be used together. Give only one of them.")

    @property
    def output_count(self) -> int:
        return 1

    @property
    def output_names(self) -> tuple[str, ...]:
        """If there are any, callers get the outputs as a dict with these keys."""
        return ()

    @property
    def mixes_samples(self) -> bool:
        """Whether a sample's result depends on the others of its batch, as a blank's shape does."""
        return self.constants.get("on_error") == "blank"

    def check(self) -> None:
        """Refuses combinations of arguments, when the operator is called."""

    def prepare(self, key: int) -> None:
        """Does slow set-up, once, before the first batch. `key` is the operator's random key."""

    def select_samples(self, ticket: Any, places: np.ndarray) -> Any:
        """The ticket for a batch of just these samples of the ticket's batch."""
        return ticket

    def plan(self, call: Call, *inputs: Any) -> Plan:
        """With `run`, a shorter way to write `execute`, where the outputs' shapes need no data."""
        raise NotImplementedError

    def run(self, call: Call, parameters: Any, inputs: Sequence[Batch], outputs: Sequence[Batch]) -> None:
        raise NotImplementedError

    def execute(self, call: Call, *inputs: Any) -> Any:
        """Gives a Batch or a Deferred, or a list of them."""
        plan = self.plan(call, *inputs)
        outputs = [call.allocate(*output) for output in plan.outputs]
        self.run(call, plan.parameters, inputs, outputs)
        return outputs


class RandomOperator(Operator):
    """Draws from `call.key` and `call.positions`, and from nothing else."""

    is_random = True
    seed = Arg(int, -1, "Fixes this operator's draws. By default they follow the pipeline's seed.")


def _is_redeclared(old: type[Operator], new: type[Operator]) -> bool:
    """A notebook's cell that runs again, or a module that is reloaded, replaces what it declared before.

    So does a built-in module that is imported again, after Ctrl-C cut its import short.
    """
    if origin_of(old) != origin_of(new):
        return False
    return origin_of(new) == "__main__" or old.__qualname__ == new.__qualname__


def origin_of(declaration: type[Operator]) -> str:
    """Its file, or the name of its module if that has none."""
    file = getattr(sys.modules.get(declaration.__module__), "__file__", None)
    return os.path.realpath(file) if file and file != "<stdin>" else declaration.__module__


def _check_name(name: str) -> None:
    if not all(part.isidentifier() and not keyword.iskeyword(part) for part in name.split(".")):
        raise ValueError(f"An operator's name is one or more Python names joined by dots, so not {name!r}.")
    if name in OLD_NAMES or name in REGISTRY.modules:
        raise ValueError(f"An operator named '{name}' already exists: it is built in. Choose another name.")
    for known in (*REGISTRY, *OLD_NAMES):
        if known.startswith(f"{name}.") or name.startswith(f"{known}."):
            raise ValueError(f"The name '{name}' clashes with the operator '{known}'. Choose another name.")


def suggest(name: str, known: Collection[str]) -> str:
    close = difflib.get_close_matches(name, list(known), n=1)
    return f" Did you mean '{close[0]}'?" if close else ""


def declaration_of(found: Any) -> Any:
    """The operator that a class, or a custom operator's function, stands for. None for anything else."""
    return getattr(found, "_declaration", None)
