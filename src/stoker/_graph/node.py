"""A node is one call of an operator; an edge is one of its outputs."""

from __future__ import annotations

import itertools
import os
import warnings
from dataclasses import dataclass, field
from typing import NamedTuple

from stoker._caller import user_frame
from stoker._graph.operator import Operator
from stoker._text import printable, printable_lines
from stoker.errors import InvalidType, InvalidValue, MissingFile, StokerError

_serials = itertools.count()


class CallSite(NamedTuple):
    """How the user spelled an operator, and where."""

    spelling: str
    file: str
    line: int

    @staticmethod
    def here(spelling: str) -> CallSite:
        frame, _ = user_frame()
        return CallSite(spelling, frame.f_code.co_filename, frame.f_lineno)

    def locate(self, message: str) -> str:
        return f"{self.spelling} ({printable(os.path.basename(self.file))}:{self.line}): {printable_lines(message)}"

    def blame(self, error: Exception) -> Exception:
        """The error to raise for one that an operator raised. It is never StopIteration, which would end a loop."""
        if str(error).startswith(self.locate("")) or hasattr(error, "failures"):
            return error
        kinds = (
            (ValueError, InvalidValue),
            (TypeError, InvalidType),
            (FileNotFoundError, MissingFile),
            (MemoryError, MemoryError),
        )
        kind = next((ours for theirs, ours in kinds if isinstance(error, theirs)), None)
        known = kind is not None or isinstance(error, RuntimeError)
        blamed = (kind or StokerError)(self.locate(str(error) if known else f"{type(error).__name__}: {error}"))
        blamed.__cause__ = error
        return blamed


def warn(spelling: str, message: str, category: type[Warning] = UserWarning) -> None:
    """Warns at the user's line, however deep in stoker the call is."""
    warnings.warn(CallSite.here(spelling).locate(printable(message)), category, stacklevel=user_frame()[1])


@dataclass(eq=False, slots=True)
class Node:
    operator: Operator
    device: str  # "cpu", "gpu", or "mixed" (from the CPU to the GPU)
    inputs: tuple[Edge, ...]
    per_sample: dict[str, Edge]
    site: CallSite
    name: str | None = None
    serial: int = field(default_factory=lambda: next(_serials))  # a node is always younger than its inputs
    branch: Edge | None = None  # under a traced `if`: the output of a `_branch` node that says which samples it gets
    stands_for: Node | None = None  # in a stack: the node of the plain graph that is charged with its time

    @property
    def output_device(self) -> str:
        return "cpu" if self.device == "cpu" else "gpu"

    @property
    def dependencies(self) -> tuple[Edge, ...]:
        edges = (*self.inputs, *self.per_sample.values())
        return edges if self.branch is None else (*edges, self.branch)

    def locate(self, message: str) -> str:
        return self.site.locate(message)


class Edge(NamedTuple):
    node: Node
    output: int

    @property
    def device(self) -> str:
        return self.node.output_device
