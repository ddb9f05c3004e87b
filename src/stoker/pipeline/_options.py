"""`Pipeline`'s arguments, checked."""

import copy
import numbers
import re
import secrets
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, Self

from stoker import _settings
from stoker._engine import checkpoint, resume
from stoker._engine.bad_samples import POLICIES
from stoker._graph.arguments import Arg
from stoker._graph.node import CallSite
from stoker._operators.python.pool import PICKLING_METHODS, START_METHODS
from stoker._operators.stalls import checked_timeout

# Past these, a slip of the finger would take the machine down before anything failed.
_MOST = {"batch_size": 1 << 24, "num_threads": 4096, "prefetch_queue_depth": 4096, "py_num_workers": 1024}


class StreamPolicy(Enum):
    """Values for `Pipeline`'s `stream_policy`, which has no effect."""

    UNSPECIFIED = 0
    SINGLE = 16
    PER_BACKEND = 32
    PER_OPERATOR = 48


class OperatorConcurrency(Enum):
    """Values for `Pipeline`'s `concurrency`, which has no effect."""

    UNSPECIFIED = 0
    NONE = 2
    BACKEND = 4
    FULL = 6


def executor_options(flags: int) -> dict[str, Any]:
    """`stream_policy` and `concurrency`, from the sum of their values. Where they were not given, they are DALI's."""
    return {
        "stream_policy": StreamPolicy(flags & StreamPolicy.PER_OPERATOR.value),
        "concurrency": OperatorConcurrency(flags & OperatorConcurrency.FULL.value or OperatorConcurrency.BACKEND.value),
    }


@dataclass
class Options:
    batch_size: Any
    num_threads: Any
    device_id: Any
    seed: Any
    exec_pipelined: bool
    prefetch_queue_depth: Any
    exec_async: bool
    set_affinity: bool
    enable_memory_stats: bool
    enable_checkpointing: bool
    checkpoint: str | bytes | None
    py_num_workers: int
    py_start_method: str
    py_callback_pickler: Any
    output_dtype: Any
    output_ndim: Any
    output_layout: Any
    exec_dynamic: bool | None
    stream_policy: Any
    concurrency: Any
    memory_limit: Any
    on_error: str
    max_errors: Any
    timeout: Any
    unset: set[str] = field(init=False)  # those that a serialized pipeline may fill in
    saved: dict[str, Any] | None = field(init=False)  # the checkpoint's payload

    def checked(self) -> Self:
        """Fills in the defaults."""
        self.unset = {name for name in ("batch_size", "num_threads", "device_id", "seed") if self._is_unset(name)}
        try:
            self._check()
        except (TypeError, ValueError) as error:
            raise CallSite.here("Pipeline").blame(error) from None
        return self

    def for_another_process(self) -> Self:
        """A seed that was drawn is drawn again, or every worker would repeat the others' augmentations."""
        options = copy.copy(self)
        if "seed" in self.unset and not self.saved:
            options.seed = secrets.randbits(63)
        return options

    @property
    def depth(self) -> int:
        """Batches that may be started before the first of them is taken."""
        return max(self.queue_sizes) if self.exec_pipelined else 1

    def _is_unset(self, name: str) -> bool:
        value = getattr(self, name)
        return value is None or (isinstance(value, int) and value == -1)

    def _check(self) -> None:
        unset = self.unset
        self.batch_size = None if "batch_size" in unset else _whole("batch_size", self.batch_size, 1)
        threads = _settings.default_num_threads() if "num_threads" in unset else self.num_threads
        self.num_threads = _whole("num_threads", threads, 1)
        device = -1 if "device_id" in unset else _whole("device_id", self.device_id)
        self.device_id = None if device < 0 else device
        seed = -1 if "seed" in unset else _whole("seed", self.seed)
        if seed < 0:
            unset.add("seed")
        self.saved = None if self.checkpoint is None else checkpoint.loads(self.checkpoint, resume.KIND)
        self.seed = self.saved["seed"] if self.saved else secrets.randbits(63) if seed < 0 else seed

        depth = self.prefetch_queue_depth
        if isinstance(depth, dict) and depth.keys() != {"cpu_size", "gpu_size"}:
            raise ValueError(f"as a dict, 'prefetch_queue_depth' has the keys 'cpu_size' and 'gpu_size', not {depth}.")
        sizes = (depth["cpu_size"], depth["gpu_size"]) if isinstance(depth, dict) else (depth, depth)
        self.queue_sizes = [_whole("prefetch_queue_depth", size, 1) for size in sizes]

        if self.memory_limit is not None:
            self.memory_limit = _bytes("memory_limit", self.memory_limit)
        Arg(str, None, "", choices=POLICIES, name="on_error").convert(self.on_error)
        if self.max_errors is not None:
            self.max_errors = _count_or_share("max_errors", self.max_errors)
        self.timeout = checked_timeout(self.timeout)

        self.py_num_workers = 1 if self.py_num_workers is None else _whole("py_num_workers", self.py_num_workers, 0)
        self.py_start_method = "fork" if self.py_start_method is None else self.py_start_method
        Arg(str, None, "", choices=START_METHODS, name="py_start_method").convert(self.py_start_method)
        if self.py_callback_pickler is not None:
            self._check_pickler()

    def _check_pickler(self) -> None:
        pickler = self.py_callback_pickler
        module = pickler[0] if isinstance(pickler, tuple) and 1 <= len(pickler) <= 3 else pickler
        if not (hasattr(module, "dumps") and hasattr(module, "loads")):
            raise TypeError(
                "'py_callback_pickler' must have `dumps` and `loads`, or be a tuple of such a module and their options."
            )
        if self.py_start_method not in PICKLING_METHODS:
            raise ValueError(
                "'py_callback_pickler' is used only with py_start_method='spawn' or 'forkserver'. Leave it out."
            )


def _bytes(name: str, value: Any) -> int:
    if not isinstance(value, str):
        return _whole(name, value, 1)
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?(?:([KMGT])I?)?B?", value.strip().upper())
    if not match or not (size := int(float(match[1]) * 1024 ** "_KMGT".index(match[2] or "_"))):
        raise ValueError(f'\'{name}\' must be a number of bytes, or a size such as "512M" or "2G", not {value!r}.')
    return size


def _count_or_share(name: str, value: Any) -> int | float:
    if isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral) and 0 <= float(value) <= 1:
        return float(value)
    try:
        return _whole(name, value, 0)
    except (TypeError, ValueError):
        raise ValueError(f"'{name}' must be a count, or a float from 0 to 1 for a share, not {value!r}.") from None


def _whole(name: str, value: Any, minimum: int | None = None) -> int:
    whole = Arg(int, None, "", minimum=minimum, name=name).convert(value)
    if whole > _MOST.get(name, whole):
        raise ValueError(f"'{name}' must be at most {_MOST[name]}, not {whole}.")
    return whole
