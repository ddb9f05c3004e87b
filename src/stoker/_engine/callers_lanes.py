"""Lanes with no thread, for batches that the caller's own thread plans."""

from collections.abc import Callable
from weakref import WeakValueDictionary

from stoker._device.lane import Lane
from stoker._device.resources import Resources
from stoker._engine.iteration import Iteration


class CallersLanes:
    """Any method may be interrupted, and called again."""

    def __init__(self, resources: Resources, count: int) -> None:
        self._resources, self._count = resources, count
        self._lanes: dict[int, Lane] = {}  # made when they are first needed
        # Our threads keep this alive, and a batch leads to its source, which may refer to its own pipeline.
        self._running: WeakValueDictionary[int, Iteration] = WeakValueDictionary()

    def launch(self, iteration: Iteration, plan: Callable[[Lane, Iteration], None]) -> None:
        place = iteration.group % self._count
        if (earlier := self._running.get(place)) is iteration:
            return
        if earlier is not None:
            self.finish(earlier)
        elif place in self._lanes:
            self._lanes[place].abandon()  # its batch may have been dropped unfinished
        else:
            self._lanes[place] = Lane(self._resources)
        plan(self._lanes[place], iteration)
        self._running[place] = iteration

    def finish(self, iteration: Iteration) -> None:
        if self._running.get(place := iteration.group % self._count) is not iteration:
            return
        try:
            self._lanes[place].finish()
        except Exception as error:
            self._lanes[place].abandon()
            iteration.error = error
        iteration.done.add(-1)
        del self._running[place]

    def close(self) -> None:
        self._running.clear()
        for lane in self._lanes.values():
            lane.close()
