"""All that is learned about one pipeline on the way to its dynamic code."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import libcst as cst

from stoker._tools.assistant.migrate.definitions import PipelineCode
from stoker._tools.assistant.migrate.edits import Edits
from stoker._tools.assistant.migrate.flow import Flow
from stoker._tools.assistant.migrate.imports import Imports
from stoker._tools.assistant.migrate.syntax import find
from stoker._tools.assistant.names import DYNAMIC

RANDOM_NOTE = "random choices keep their distributions, and a seed still fixes them, but they are other draws."


@dataclass
class StepFrame:
    """Where in the step a piece of code runs."""

    function: Any = None
    is_helper: bool = False
    """Whether that function stands outside the step, and so must be passed the batch size."""
    per_sample: bool = False
    splits: bool = False
    """Whether the per-sample `if` is in this function, and not in a caller."""
    repeats: bool = False
    depth: int = 0


@dataclass
class Conversion:
    flow: Flow
    definition: PipelineCode
    imports: Imports
    edits: Edits
    step: list[Any] = field(default_factory=list)
    """The statements that run for each batch."""
    hoisted: dict[cst.CSTNode, dict[str, Callable[[], Any]]] = field(default_factory=dict)
    """For a statement of the step, the variables that it needs set beforehand, and functions that give those lines."""
    reads: list[Any] = field(default_factory=list)
    """The statements of the step that do nothing but take a reader's batch."""
    sized_helpers: set[cst.CSTNode] = field(default_factory=set)
    """The functions that need the batch size."""
    traced: set[cst.Call] = field(default_factory=set)
    """The calls that the step makes."""
    used_objects: set[cst.CSTNode] = field(default_factory=set)
    """The calls that make the operator objects with a state, which the step has called."""
    changed_helpers: set[cst.CSTNode] = field(default_factory=set)
    notes: dict[str, cst.CSTNode] = field(default_factory=dict)
    chosen: dict[tuple[str, object], str] = field(default_factory=dict)

    @property
    def ndd(self) -> str:
        return self.name_for(DYNAMIC, "ndd")

    def name_for(self, module: str, usual: str) -> str:
        return self.imports.name_for(module, usual, self.definition.header)

    def batch_size(self, frame: StepFrame) -> str:
        """How the code of this frame spells it."""
        if frame.per_sample and (frame.splits or not frame.is_helper):
            return "None"
        if not frame.is_helper:
            return self.local("batch_size")
        self.sized_helpers.add(frame.function)
        return unused("batch_size", variables_in(self.flow, [frame.function]))

    def owns(self, node: cst.CSTNode) -> bool:
        """Whether it is in the definition, or in the same class or one related to it."""
        own = self.definition.node
        places = self.flow.relatives(own.body) if self.definition.is_method else [own]
        return self.flow.is_inside(node, *places)

    def local(self, name: str, key: object = None) -> str:
        """A name for a new variable, which the definition does not use for anything else."""
        if (name, key) not in self.chosen:
            taken = variables_in(self.flow, [self.definition.node, *self.definition.body]) | {*self.chosen.values()}
            self.chosen[name, key] = unused(name, taken)
        return self.chosen[name, key]


def variables_in(flow: Flow, nodes: list[Any]) -> set[str]:
    names = [(name, flow.parents[name]) for node in nodes for name in find(node, cst.Name)]
    return {name.value for name, of in names if name not in (getattr(of, "keyword", 0), getattr(of, "attr", 0))}


def unused(name: str, taken: set[str]) -> str:
    options = [name, *["count"] * (name == "batch_size"), *(f"{name}_{n}" for n in range(2, len(taken) + 3))]
    return next(each for each in options if each not in taken)
