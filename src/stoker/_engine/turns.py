"""Keeps the user's functions in the order of the batches, though several lanes plan at once."""

import threading


class Turn:
    """One batch's right to call Python functions. It passes on after the last of them, or when the batch ends."""

    def __init__(self, previous: "Turn | None", calls: int) -> None:
        self._previous_done = previous._done if previous else None
        self._done: threading.Event = threading.Event()
        self._calls = calls

    def __enter__(self) -> None:
        if self._previous_done:
            self._previous_done.wait()

    def __exit__(self, *error: object) -> None:
        self._calls -= 1
        if not self._calls:
            self._done.set()

    def give_up(self) -> None:
        self.__enter__()
        self._done.set()
