"""All that is learned about one pipeline on the way to its dynamic code."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import libcst as cst

from stoker._tools.assistant.migrate.definitions import Definition
from stoker._tools.assistant.migrate.edits import Edits
from stoker._tools.assistant.migrate.flow import Flow
from stoker._tools.assistant.migrate.imports import Imports
from stoker._tools.assistant.migrate.kinds import Kind
from stoker._tools.assistant.migrate.syntax import UNKNOWN, Unsafe, find, is_own_attribute, keywords, parameters

RANDOM_NOTE = "random choices keep their distributions, and a seed still fixes them, but they are other draws."


@dataclass
class Reader:
    call: cst.Call
    """Where the graph takes its outputs."""
    constructors: list[cst.Call]
    variable: str
    target: Any
    kind: Kind


@dataclass
class Source:
    call: cst.Call
    variable: str
    kind: str
    """One of "iterable", "generator function", "function", or "indexed" for one that is told its place."""
    items: list[str]
    is_tuple: bool
    is_batched: bool
    wants_info: bool
    cycle: str
    is_looped: bool = False
    """Whether a plain `for` goes over it."""


@dataclass(frozen=True)
class Epochs:
    """What a PyTorch iterator is asked for."""

    keys: tuple[str, ...]
    policy: str
    size: str | None
    """Either "shard" with reader_name, "data set" for the pipeline's epoch_size, or a number."""
    reader_name: str | None
    is_padded: bool


@dataclass
class Plan:
    flow: Flow
    definition: Definition
    imports: Imports
    edits: Edits
    is_object: bool = False
    """Whether it becomes a class, as it must if it does more than give batches. Otherwise it is a generator."""
    uses_gpu: bool = False
    source_count: int = 0
    has_short_batches: bool = False
    """Whether a source decides how many samples each batch has."""
    epochs: Epochs | None = None
    iterators: list[cst.Call] = field(default_factory=list)
    wants: dict[str, cst.CSTNode] = field(default_factory=dict)
    """What the code needs besides batches, such as "reset" or "rng", and a place that needs it."""
    named_readers: list[tuple[cst.Call, Any]] = field(default_factory=list)
    readers: list[Reader] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    generators: list[str] = field(default_factory=list)
    step: list[Any] = field(default_factory=list)
    """The statements that run for each batch."""
    hoisted: dict[cst.CSTNode, list[Any]] = field(default_factory=dict)
    """For a statement of the step, functions that give what must run once, before the loop."""
    vacated: set[cst.CSTNode] = field(default_factory=set)
    """Statements of the step that have moved before the loop altogether."""
    kept: list[str] = field(default_factory=list)
    """The variables that the step takes from before the loop."""
    traced: set[cst.CSTNode] = field(default_factory=set)
    """The calls that the step makes."""
    changed_helpers: set[cst.CSTNode] = field(default_factory=set)
    supplies: set[tuple[cst.CSTNode, str]] = field(default_factory=set)
    demands: list[tuple[cst.CSTNode, str]] = field(default_factory=list)
    notes: dict[str, cst.CSTNode] = field(default_factory=dict)
    _chosen: dict[object, str] = field(default_factory=dict)

    @property
    def ndd(self) -> str:
        return self.imports.name_for("ndd", self.definition.header)

    @property
    def is_seeded(self) -> bool:
        seeds = self.definition.given.get("seed", ())
        return "checkpoint" in self.wants or not all(self.flow.is_always(seed, None, -1) for seed in seeds)

    @property
    def counts_epochs(self) -> bool:
        is_told = any(each.kind == "indexed" and (each.wants_info or not each.is_batched) for each in self.sources)
        return is_told and ("reset" in self.wants or self.epochs is not None)

    def reader_named(self, name: Any) -> Reader:
        """Takes a string, or an expression for one."""
        wanted = self.flow.values(name) if isinstance(name, cst.CSTNode) else [name]
        for reader in self.readers:
            given = [keywords(call)["name"] for call in (reader.call, *reader.constructors) if "name" in keywords(call)]
            if UNKNOWN not in wanted and given and all(self.flow.values(each) == wanted for each in given):
                return reader
        raise Unsafe(self.definition.creations[0], "it is not certain which of its readers is asked for by name.")

    def local(self, name: str, key: object = None) -> str:
        """A name for a new variable or attribute, which the definition does not use for anything else."""
        if (name, key) not in self._chosen:
            self._chosen[name, key] = unused(name, self._taken | set(self._chosen.values()))
        return self._chosen[name, key]

    def own(self, name: str, key: object = None) -> str:
        """How the new code spells something that it keeps from batch to batch."""
        return self.attribute(name, key, "self.") if self.is_object else self.option(name, key)

    def attribute(self, name: str, key: object = None, prefix: str = "") -> str:
        if not self.definition.is_class:
            return prefix + self.option(name, key)
        return prefix + (name if name in ("batch_size", "device_id") else self.local(name, key))

    def option(self, name: str, key: object = None) -> str:
        """A function's own parameter serves for the pipeline's option of the same name."""
        node = self.definition.node
        own = [each.name.value for each in parameters(node)] if isinstance(node, cst.FunctionDef) else []
        return name if name in own and self.definition.given.get(name) else self.local(name, key)

    @cached_property
    def _taken(self) -> set[str]:
        definition, flow = self.definition, self.flow
        parts = definition.body if definition.is_block else [definition.node.body]
        names = [name for part in parts for name in find(part, cst.Name)]
        taken = {name.value for name in names if flow.is_read(name) or flow.is_target(name)}
        taken |= {each.name.value for part in parts for each in find(part, cst.FunctionDef)}
        taken |= {each.attr.value for part in parts for each in find(part, cst.Attribute) if is_own_attribute(each)}
        if isinstance(definition.node, cst.FunctionDef):
            taken |= {each.name.value for each in parameters(definition.node)}
        return taken


def unused(name: str, taken: set[str]) -> str:
    return next(each for each in (name, *(f"{name}_{n}" for n in range(2, len(taken) + 3))) if each not in taken)
