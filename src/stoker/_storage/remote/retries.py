"""When a request is tried again, and for how long."""

import random
import time
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from stoker._failures import StorageFailure

T = TypeVar("T")

_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 8.0
_MOST_DAMAGED = 4
_jitter = random.SystemRandom()  # the program's own random numbers are left alone


class Transient(Exception):
    """Another attempt may work. The text says what happened."""


class Stalled(Transient):
    """No bytes came for as long as the attempt allowed."""


class Damaged(Transient):
    """The bytes were wrong. If they are wrong at the source, waiting will not help."""


class Refused(StorageFailure):
    """The credentials are missing, wrong or too old."""


class Timeouts(NamedTuple):
    """In seconds."""

    total: float  # that pauses and stalls may cost
    longest_stall: float

    @property
    def first_stall(self) -> float:
        """A new connection usually cures a stall, so the first attempts are given up early."""
        return self.longest_stall / 8


def persist(attempt: Callable[[float], T], timeouts: Timeouts, worth_it: Callable[[float], bool], place: str) -> T:
    """Calls `attempt(seconds that it may stall)` until it works.

    Gives up once pauses and stalls have cost `timeouts.total`, which is within twice that time, or when `worth_it(that
    cost)` is false.
    """
    lost, stall, attempts, damaged = 0.0, timeouts.first_stall, 0, 0
    while True:
        attempts += 1
        pause = min(_FIRST_PAUSE * 2 ** min(attempts - 1, 20), _LONGEST_PAUSE, timeouts.total / 8) * _jitter.uniform(
            0.5, 1
        )
        try:
            return attempt(stall)
        except Stalled as error:
            cause, lost, stall, pause = str(error), lost + stall, min(2 * stall, timeouts.longest_stall), 0.0
        except Damaged as error:
            cause, damaged = str(error), damaged + 1
        except Transient as error:
            cause = str(error)
        # Raised out here, so that no exception of the HTTP library, which may quote a header, is chained to it.
        if damaged == _MOST_DAMAGED:
            raise OSError(f"{cause}, in {damaged} downloads")
        if lost >= timeouts.total or not worth_it(lost):
            raise StorageFailure(
                f"{attempts} attempt(s) at {place} failed; the last, because {cause}. "
                "Check the network and the service, and start again"
            )
        time.sleep(pause)
        lost += pause
