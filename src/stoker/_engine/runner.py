"""Decides when a pipeline's batches start, and keeps track of which ones the caller has had."""

import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from stoker._data.batch import Batch
from stoker._engine.executor import Executor
from stoker._engine.iteration import Iteration
from stoker._graph.node import CallSite, Node
from stoker._operators.patience import CHECK_SECONDS
from stoker._operators.python.parallel import ParallelSource
from stoker._operators.python.sources import FedSource, Intake, Source, pull_all, release
from stoker._operators.python.supervision import Stalled, interrupts_held

T = TypeVar("T")


class Moment(NamedTuple):
    """A point between two batches. Cursors never change, so keeping one costs nothing."""

    batches: int
    cursors: dict[Node, Any]


class Runner:
    """Where the user's code could tell, a batch starts only when DALI would start it: at most `depth` are ahead.

    Otherwise every lane is kept busy, and `requested` only keeps the count that `schedule_run` and `empty` speak of.
    """

    def __init__(
        self, executor: Executor, sources: Sequence[Source], depth: int, set_up: Callable[[], None] | None
    ) -> None:
        self.executor, self.sources, self.depth, self._set_up = executor, sources, depth, set_up
        # The executor's threads keep it alive, and a source may refer to its own pipeline.
        executor.timing.sources = list(map(weakref.proxy, sources))
        self.intake = Intake(executor.resources, executor.timeout, executor.check_open) if sources else None
        self._pulled: tuple[int, Any] = (-1, None)  # a batch's number and what the sources gave, until it has started
        self._is_stalled, self._set_up_site = False, CallSite.here("Pipeline.iter_setup")
        self.requested = 0  # batches asked for, and not yet taken
        self.consumed: Moment | None = None
        self.consumed_before: Moment | None = None  # as of the last batch but one
        self._is_paced = bool(sources or set_up or executor.turn_takers)
        self._fed = [source for source in sources if isinstance(source, FedSource)]
        self._parallel = [source for source in sources if isinstance(source, ParallelSource)]
        self._tracked: dict[Node, Any] = {}
        self._epoch_is_new = True
        self._ended = self._is_set_up = False

    def track(self, holders: dict[Node, Any]) -> None:
        """From now on `consumed` has the cursor of each of these, as of the last batch taken."""
        self._tracked = holders
        self.consumed = self._now()

    def top_up(self) -> None:
        self._request(max(self.depth - self.requested, 0))

    def schedule(self, count: int | None = None) -> None:
        self._request(count or (self.depth if self._epoch_is_new else 1))

    def take(self, convert: Callable[[list[Batch]], T], tops_up: bool = False) -> T:
        """The oldest batch, converted. If Ctrl-C comes at any point, it is still the oldest."""
        iteration = None
        try:
            with self.executor.caller:
                iteration = self.pop(tops_up)
            converted = convert(iteration.result())
        except BaseException as error:
            if iteration and iteration.outlasts(error):
                self.put_back(iteration)
            raise
        iteration.outputs = []  # its lane may hold it for a moment more
        return converted

    def pop(self, tops_up: bool = False) -> Iteration:
        """Raises StopIteration if no batch is coming. Hold the executor's `caller`."""
        executor = self.executor
        executor.check_open()
        self._begin_wait()
        if tops_up:
            self._epoch_is_new, self.requested = False, max(self.requested, self.depth)
            self._launch_ahead()
        try:
            while self.requested and not executor.in_flight:
                self._launch_ahead(is_needed=True)
                if self.requested and not executor.in_flight:
                    self._await_feed()
        except Stalled as stalled:
            raise stalled.args[0] from None
        if not self.requested:
            raise StopIteration
        iteration = executor.pop()
        if not self._is_paced:
            try:
                self._launch()
            except BaseException:
                executor.put_back(iteration)
                raise
        self.requested -= 1
        self.consumed_before, self.consumed = self.consumed, iteration.context
        return iteration

    def put_back(self, iteration: Iteration) -> None:
        """Undoes `pop`."""
        with self.executor.caller:
            self.executor.put_back(iteration)
            self.requested, self.consumed = self.requested + 1, self.consumed_before

    def reset(self) -> None:
        """Does nothing until a source has ended. Batches that are on their way are still delivered."""
        with self.executor.caller:
            if not self._ended:
                return
            with interrupts_held():  # or some sources would be an epoch ahead of the others
                self._ended, self._epoch_is_new = False, True
                for source in self.sources:
                    source.reset()
            if self.executor.in_flight:
                self.executor.in_flight[-1].context = self.consumed and self._now()
            else:
                self.consumed = self.consumed and self._now()

    def restart(self, epoch: int) -> None:
        """Drops the batches that are on their way, and takes the sources to the start of an epoch."""
        with self.executor.caller:
            self.executor.discard()
            self._begin_wait()
            try:
                for source in self.sources:
                    assert self.intake
                    self.intake.supervisor.drop_pending(source, source.node.site)
            except Stalled as stalled:
                raise stalled.args[0] from None
            self._pulled, self._is_stalled = (-1, None), False
            self.requested, self._ended, self._epoch_is_new = 0, False, True
            for source in self.sources:
                source.restart(epoch)

    def _request(self, count: int) -> None:
        with self.executor.caller:
            self._epoch_is_new = False
            self.requested += count
            self._begin_wait()
            self._launch_ahead()

    def _begin_wait(self) -> None:
        self._note_moment()
        if self.intake:
            self.intake.supervisor.begin_wait()

    def _launch_ahead(self, is_needed: bool = False) -> None:
        """A stalled source is not waited for again, nor reported, until the batches before it have been taken."""
        if self._is_stalled and not is_needed:
            return
        try:
            self._launch()
            self._is_stalled = False
        except Stalled:
            self._is_stalled = True
            if is_needed and not self.executor.in_flight:
                raise

    def _launch(self) -> None:
        executor = self.executor
        while len(executor.in_flight) < (self.requested if self._is_paced else executor.lanes):
            if self._ended:
                self.requested = len(executor.in_flight)
                return
            if not executor.has_room():
                return
            try:
                if not self._is_paced:
                    executor.schedule()
                elif self._inputs_are_ready():
                    self._schedule_from_sources()
                else:
                    return
            except StopIteration:
                self._ended, self._is_set_up = True, False
            self._note_moment()

    def _note_moment(self) -> None:
        """Gives the newest batch the cursors after it. Ctrl-C may prevent that, so each wait begins with it too."""
        in_flight = self.executor.in_flight
        if self.consumed is not None and in_flight and in_flight[-1].context is None:
            in_flight[-1].context = self._now()

    def _inputs_are_ready(self) -> bool:
        self.executor.check_open()
        if self._pulled[0] == self.executor.scheduled:
            return True
        if self._set_up and not self._is_set_up:
            if self.intake:
                self.intake.supervisor.watch(self._set_up_site, self._set_up)
            else:
                self._set_up()
            self._is_set_up = True
        return all(source.has_data() for source in self._fed)

    def _schedule_from_sources(self) -> None:
        executor = self.executor
        if self.intake is None:
            self._is_set_up = False
            executor.schedule()
            return
        if self._pulled[0] != executor.scheduled:
            for source in self._parallel:
                source.order_ahead()
            self._pulled = executor.scheduled, pull_all(self.sources, self.intake)
        release(self.sources)
        tickets, count, error = self._pulled[1]
        self._is_set_up = False
        executor.schedule(tickets, executor.next_positions(count), error=error)
        self._pulled = -1, None

    def _await_feed(self) -> None:
        for source in self._fed:
            while not source.has_data(CHECK_SECONDS * source.operator.blocking):
                self.executor.check_open()
                if not source.operator.blocking:
                    self._is_set_up = False
                    raise source.starved()
                assert self.intake
                self.intake.supervisor.check(source.node.site)

    def _now(self) -> Moment:
        return Moment(self.executor.scheduled, {node: holder.cursor for node, holder in self._tracked.items()})
