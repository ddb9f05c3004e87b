"""One batch, from when it is scheduled until the caller takes it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._engine.turns import Turn
from stoker._graph.node import Node
from stoker.errors import SampleFailure


@dataclass(eq=False)
class Iteration:
    number: int
    positions: np.ndarray
    tickets: Mapping[Node, Any]
    keys: dict[Node, int] | None = None  # replace the graph's
    context: Any = None  # the caller's
    turn: Turn | None = None
    done: Any = field(default_factory=lambda: _native.Latch(1))
    outputs: list[Batch] = field(default_factory=list)
    checks: list[Callable[[], None]] = field(default_factory=list)
    error: BaseException | None = None
    failures: Sequence[SampleFailure] = ()  # the samples that were left out
    kept: np.ndarray | None = None  # if some were skipped, the places of the others
    is_recorded: bool = False

    def result(self) -> list[Batch]:
        """A failed iteration is emptied, so that the exception's traceback does not keep its batches alive."""
        if self.error is None:
            return self.outputs
        errors = [self.error]
        self.outputs, self.error = [], None
        raise errors.pop()

    def outlasts(self, error: BaseException) -> bool:
        """Whether it is still to be delivered, after `error` stopped that. Ctrl-C is no fault of the batch's."""
        if isinstance(error, Exception):
            self.outputs = []
        return bool(self.outputs) or self.error is not None
