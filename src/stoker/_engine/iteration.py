"""One batch, from when its feed has named its samples until the caller has taken it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._engine.turns import Turn
from stoker._feeds.feed import Feed, State, Step
from stoker.errors import SampleFailure


@dataclass(eq=False)
class Iteration:
    feed: Feed
    start: State
    step: Step
    number: int = -1  # among the executor's, once it has started
    turn: Turn | None = None
    begun: Any = field(default_factory=lambda: _native.Latch(1))  # a lane has picked it up
    done: Any = field(default_factory=lambda: _native.Latch(1))
    outputs: Sequence[Batch] = ()
    checks: Sequence[Callable[[], None]] = ()
    error: BaseException | None = None
    failures: Sequence[SampleFailure] = ()  # the samples that were left out
    kept: np.ndarray | None = None  # if some were skipped, the places of the others
    is_recorded: bool = False

    def result(self) -> Sequence[Batch]:
        if self.error is not None:
            raise self.error
        return self.outputs

    @property
    def is_committed(self) -> bool:
        """Committing deletes the outputs in the statement that takes it off the queue."""
        return "outputs" not in vars(self)

    @property
    def skipped_places(self) -> list[int]:
        return [] if self.kept is None else [failure.sample for failure in self.failures]
