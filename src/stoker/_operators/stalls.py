"""How long a wait may last before the user hears what it is for."""

import math
import numbers
import time
import warnings
from collections.abc import Callable
from typing import Any

from stoker import _settings
from stoker._graph.node import CallSite
from stoker.errors import StallError, StallWarning

CHECK_SECONDS = 0.05  # how often a wait looks up


def checked_timeout(timeout: Any) -> float | None:
    if timeout is None:
        return None
    if isinstance(timeout, bool) or not isinstance(timeout, numbers.Real) or not float(timeout) > 0:
        raise ValueError(f"'timeout' must be a number of seconds above 0, or None for no limit, not {timeout!r}.")
    return float(timeout)


class StallTimer:
    """One wait. It warns after STOKER_STALL_SECONDS, and again each time that the wait has doubled."""

    def __init__(
        self, timeout: float | None = None, check_open: Callable[[], None] | None = None, waited: float = 0
    ) -> None:
        self._timeout, self._check_open = timeout, check_open
        self._start, self._next_warning = time.monotonic() - waited, _settings.STALL_SECONDS.get() or math.inf

    def check(self, culprit: Callable[[], CallSite]) -> None:
        """Raises if the wait must end. `culprit` is asked only if there is something to say."""
        if self._check_open:
            self._check_open()
        waited = time.monotonic() - self._start
        if self._timeout is not None and waited >= self._timeout:
            message = (
                f"it gave nothing within timeout={self._timeout:g} seconds. Ask again to wait on: nothing is lost."
            )
            raise StallError(culprit().locate(message))
        if waited >= self._next_warning:
            self._next_warning, site = 2 * waited, culprit()
            remedy = " Pass timeout= to make this an error." * (self._timeout is None)
            message = site.locate(f"it has given nothing for {waited:.1f} seconds, and is still awaited.{remedy}")
            warnings.warn_explicit(message, StallWarning, site.file, site.line)
