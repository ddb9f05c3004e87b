"""The feed of a pipeline's external sources, which decide each batch's size and where an epoch ends."""

import time
from collections.abc import Callable, Sequence

import numpy as np

from stoker._feeds.feed import State, Step, Tickets
from stoker._feeds.following import FullBatches
from stoker._graph.node import CallSite
from stoker._operators.python.sources import DataSource, FedSource, InputCopier
from stoker._operators.python.watchdog import SourceTimeout
from stoker._operators.stalls import CHECK_SECONDS
from stoker.errors import InvalidValue


class External(FullBatches):
    """The user's code is not a function of a state, so each source remembers its last answer, and seeks if it must.

    `set_up` is called once before each batch. With `whole_epochs`, which is a Loader's way, the samples before a
    source's end make a short batch, and iterables start again for each epoch.
    """

    def __init__(
        self,
        sources: Sequence[DataSource],
        copier: InputCopier,
        batch_size: int,
        set_up: Callable[[], None] | None = None,
        whole_epochs: bool = False,
    ) -> None:
        super().__init__(batch_size)
        self._sources, self._copier = sources, copier
        self._fed = [source for source in sources if isinstance(source, FedSource)]
        self._set_up, self._set_up_site = set_up, CallSite.here("Pipeline.iter_setup")
        self._set_up_for: State | None = None
        self._is_stalled = False  # then it is not waited for again until the batches before it have been taken
        self.first = State(0, {source.node: source.first._replace(whole_epochs=whole_epochs) for source in sources})
        self.tracks = {source.node: source for source in sources}

    def next(self, state: State, is_needed: bool = True) -> Step | None:
        if self._is_stalled and not is_needed:
            return None
        self._copier.watchdog.begin_wait()
        try:
            step = self._next(state, is_needed)
        except SourceTimeout as stalled:
            self._is_stalled = True
            if is_needed:
                raise stalled.args[0] from None
            return None
        self._is_stalled = False
        return step

    def _next(self, state: State, is_needed: bool) -> Step | None:
        if any(state.cursors[source.node].has_ended for source in self._sources):
            return self._end(state)
        if self._set_up and self._set_up_for is not state:
            try:
                self._copier.watchdog.watch(self._set_up_site, self._set_up)
            except StopIteration:
                return self._end(state)
            self._set_up_for = state
        if not all(source.has_data(state.cursors[source.node]) for source in self._fed):
            if not is_needed:
                return None
            self._await_feeding(state)
        return self._pull(state)

    def _await_feeding(self, state: State) -> None:
        for source in self._fed:
            while not source.has_data(state.cursors[source.node], CHECK_SECONDS * source.operator.blocking):
                if not source.operator.blocking:
                    self._set_up_for = None
                    raise source.starved()
                self._copier.watchdog.check(source.node.site)

    def _pull(self, state: State) -> Step:
        """Every source is asked, even after one has failed, so that they stay in step."""
        for source in self._sources:
            source.order_ahead(state.cursors[source.node])
        answers, cursors = {}, {}
        for source in self._sources:
            began = time.perf_counter()
            answers[source.node], cursors[source.node] = source.pull(state.cursors[source.node], self._copier)
            source.seconds += time.perf_counter() - began
        if None in answers.values():
            return self._end(state.moved(cursors))
        errors = [answer for answer in answers.values() if isinstance(answer, Exception)]
        tickets = {node: answer for node, answer in answers.items() if isinstance(answer, list)}
        sizes = {node: len(deliveries[0].batch) for node, deliveries in tickets.items()}
        if last_sizes := [size for node, size in sizes.items() if cursors[node].has_ended]:
            sizes = {node: min(size, *last_sizes) for node, size in sizes.items()}
            tickets = {node: node.operator.select_samples(tickets[node], np.arange(sizes[node])) for node in sizes}
        first, count = next(iter(sizes.items()), (None, self.batch_size))
        for node, size in sizes.items():
            if first and size != count:
                other = first.locate(f"{count}. Give as many from every source.")
                errors.append(InvalidValue(node.locate(f"the batch has {size} samples, but from {other}")))
        return Step(state.moved(cursors, 1), tickets, self.positions(state, count), error=next(iter(errors), None))

    def _end(self, state: State) -> Step:
        epoch = max((state.cursors[source.node].epoch for source in self._sources), default=0)
        return Step(self._beginning(epoch + 1, state), ends_epoch=True)

    def _beginning(self, epoch: int, state: State) -> State:
        return state.moved(
            {source.node: source.start_of(epoch, state.cursors[source.node]) for source in self._sources}
        )

    def release(self) -> None:
        for source in self._sources:
            source.release()

    def start_of(self, epoch: int, state: State) -> State:
        """Where no source can start again, the next epoch begins with what was prefetched, which would else be lost."""
        goes_on = not any(source.can_restart or state.cursors[source.node].has_ended for source in self._sources)
        return state if goes_on else self._beginning(epoch, state)

    def stand_ins(self, tickets: Tickets, attempt: int) -> Tickets | None:
        return None if self._sources else tickets
