"""The threads that serve an executor's lanes: how they start, where they are, and how they end."""

import atexit
import sys
import threading
import time
from collections.abc import Callable
from queue import SimpleQueue
from types import FrameType

from stoker import _native
from stoker._device.lane import Lane
from stoker._device.resources import Resources
from stoker._device.threads import is_own_thread, start_thread
from stoker._engine import evaluate
from stoker._engine.iteration import Iteration
from stoker._graph.node import Node
from stoker._operators.stalls import CHECK_SECONDS

# How long closing waits for a lane: in a read or in the user's function, either of which may never return; elsewhere.
_STUCK_SECONDS, _BUSY_SECONDS = 0.5, 5.0

atexit.register(_native.park_threads_at_exit)


class LaneThreads:
    """The last thread to end calls `clean_up`, so a stuck one keeps the memory that it may yet write to."""

    def __init__(
        self,
        count: int,
        resources: Resources,
        process: Callable[[Lane, list[Iteration]], None],
        clean_up: Callable[[], None],
    ) -> None:
        self.planners = _native.Planners()
        self._queues: list[SimpleQueue[tuple[Iteration, ...] | None]] = [SimpleQueue() for _ in range(count)]
        self._last_begun = _native.Latch(0)
        self._threads: list[threading.Thread] = []
        self._lock, self._ended = threading.Lock(), 0
        try:
            for queue in self._queues:
                lane = Lane(resources, self.planners)
                self._threads.append(start_thread("lane", self._serve, lane, queue, process, clean_up))
        except BaseException:
            self.stop()
            raise

    def send(self, group: tuple[Iteration, ...]) -> None:
        self._last_begun = group[-1].begun
        self._queues[group[0].group % len(self._queues)].put(group)

    def let_plan(self, seconds: float) -> None:
        """Gives the GIL up until the lanes have planned all that they were sent, or for that long."""
        end = time.monotonic() + seconds
        for latch in (self._last_begun, self.planners):
            if not latch.is_open():
                latch.wait(max(end - time.monotonic(), 0))

    def culprit(self, group: int) -> Node | None:
        """The operator that holds a batch up. It is read off the stacks, so it costs nothing until it is needed."""
        nodes, own = self._current_nodes(), group % len(self._threads)
        if nodes[own] is not None and _may_never_return(nodes[own]):
            return nodes[own]
        # A later batch's reads may have taken all the workers.
        return next((node for node in nodes if node and node.operator.gives_samples), nodes[own])

    def stop(self) -> None:
        for queue in self._queues:
            queue.put(None)
        start = time.monotonic()
        for thread in () if is_own_thread() else self._threads:
            while thread.is_alive():
                thread.join(CHECK_SECONDS)
                waited = time.monotonic() - start
                if waited > _BUSY_SECONDS or (
                    waited > _STUCK_SECONDS and any(map(_may_never_return, self._current_nodes()))
                ):
                    return

    def _current_nodes(self) -> list[Node | None]:
        frames = sys._current_frames()
        frames.pop(threading.get_ident(), None)  # it would make a cycle
        return [_node_in(frames.get(thread.ident or 0)) for thread in self._threads]

    def _serve(
        self,
        lane: Lane,
        queue: "SimpleQueue[tuple[Iteration, ...] | None]",
        process: Callable[[Lane, list[Iteration]], None],
        clean_up: Callable[[], None],
    ) -> None:
        if lane.gpu:
            lane.gpu.bind_thread()
        while sent := queue.get():
            self.planners.add(1)
            if group := [iteration for iteration in sent if not iteration.begun.is_open()]:
                for place in range(len(group)):
                    group[place].begun.add(-1)
                process(lane, group)
            del sent, group
            self.planners.add(-1)
        lane.close()
        with self._lock:
            self._ended += 1
            is_last = self._ended == len(self._threads)
        if is_last:
            clean_up()


def _node_in(frame: FrameType | None) -> Node | None:
    while frame and frame.f_code is not evaluate.execute.__code__:
        frame = frame.f_back
    return getattr(frame.f_locals.get("call"), "node", None) if frame else None


def _may_never_return(node: Node | None) -> bool:
    return node is not None and (node.operator.gives_samples or node.operator.takes_turns)
