"""Every environment variable that stoker reads. Each is parsed when it is needed, so programs may set it late."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from stoker._cgroups import cpu_quota
from stoker._imports import import_on_use
from stoker._native import is_in_environment
from stoker.errors import InvalidValue

T = TypeVar("T")


@dataclass
class Setting(Generic[T]):
    name: str
    default: T
    parse: Callable[[str], T]
    allowed: str
    general: "Setting[T] | None" = None  # stands in where this one is not set
    _override: T | None = None

    @property
    def is_set(self) -> bool:
        return self._override is not None or bool(os.environ.get(self.name, "").strip())

    def override(self, value: T) -> None:
        """From now on the environment is not looked at."""
        try:
            self._override = self.parse(str(value))
        except ValueError:
            raise InvalidValue(f"The value for {self.name} must be {self.allowed}, not {value!r}.") from None

    def get(self) -> T:
        if self._override is not None:
            return self._override
        # Some are read for every batch, and os.environ finds a missing name by raising two exceptions.
        text = os.environ.get(self.name, "").strip() if is_in_environment(self.name) else ""
        if not text:
            return self.general.get() if self.general else self.default
        try:
            return self.parse(text)
        except ValueError:
            raise InvalidValue(f"{self.name} is set to {text!r}, but must be {self.allowed}.") from None


def _switch(name: str, default: bool) -> Setting[bool]:
    return Setting(name, default, lambda text: bool(("0", "1").index(text)), "0 or 1")


def _parse_count(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def _count(name: str, default: int) -> Setting[int]:
    return Setting(name, default, _parse_count, "a whole number of at least 1")


def _number(
    name: str, default: float, low: float, high: float, general: Setting[float] | None = None
) -> Setting[float]:
    def parse(text: str) -> float:
        if not low <= float(text) <= high:
            raise ValueError(text)
        return float(text)

    return Setting(name, default, parse, f"a number from {low} to {high}", general)


def _growth_factor(name: str, general: Setting[float] | None = None) -> Setting[float]:
    def parse(text: str) -> float:
        if not float(text) >= 1:
            raise ValueError(text)
        return min(float(text), 4.0)  # as in DALI

    return Setting(name, 1.1, parse, "a number of at least 1", general)


def parse_bytes(text: str, suffixes: str = "kM") -> int:
    """Each suffix is 1024 times the one before."""
    power = suffixes.find(text[-1:]) + 1
    digits = text[:-1] if power else text
    if not (digits.isascii() and digits.isdigit()):
        raise ValueError(text)
    return int(digits) << 10 * power


def _parse_chunk_size(text: str) -> int:
    size = parse_bytes(text)
    if not 4 << 10 <= size <= 16 << 20 or size.bit_count() != 1:
        raise ValueError(text)
    return size


def _parse_natural(text: str) -> int:
    return parse_bytes(text, suffixes="")


def _parse_url(text: str) -> str:
    scheme, separator, place = text.partition("://")
    if not separator or scheme.lower() not in ("http", "https") or not place.strip("/"):
        raise ValueError(text)
    return text


def _url(name: str) -> Setting[str]:
    return Setting(name, "", _parse_url, "a URL that starts with http:// or https://")


def _aws_url(name: str) -> Setting[str]:
    return Setting(
        name, "", lambda text: _parse_url(text if "://" in text else f"https://{text}"), "an HTTP or HTTPS URL"
    )


INSTRUCTION_SETS = ("portable", "avx2")

OPTIMIZE_GRAPH = _switch("DALI_OPTIMIZE_GRAPH", True)
ENABLE_CSE = _switch("DALI_ENABLE_CSE", True)
MAX_JPEG_SCANS = _count("DALI_MAX_JPEG_SCANS", 256)
NUM_THREADS = _count("DALI_NUM_THREADS", 0)
MAX_IMAGE_PIXELS = _count("STOKER_MAX_IMAGE_PIXELS", 2**28)
JPEG_ENGINE_SHARE = _number("STOKER_JPEG_ENGINE_SHARE", 0.0, 0, 1)
DECODER_LOG_LEVEL = Setting(
    "DALI_NVIMGCODEC_LOG_LEVEL", 2, lambda text: 1 + tuple("12345").index(text), "1, 2, 3, 4 or 5"
)
STALL_SECONDS = _number("STOKER_STALL_SECONDS", 60.0, 0, 10**9)
NVTX_TOOL = Setting("NVTX_INJECTION64_PATH", "", str, "a path")
BATCHES_PER_PLAN = Setting("STOKER_BATCHES_PER_PLAN", 0, _parse_natural, "a whole number, or 0 to let stoker choose")
REQUIRE_GPU = _switch("STOKER_REQUIRE_GPU", False)
INSTRUCTION_SET = Setting(
    "STOKER_INSTRUCTION_SET", len(INSTRUCTION_SETS) - 1, INSTRUCTION_SETS.index, " or ".join(INSTRUCTION_SETS)
)
PRELOAD_PLUGINS: Setting[tuple[str, ...]] = Setting(
    "DALI_PRELOAD_PLUGINS", (), lambda text: tuple(filter(None, text.split(":"))), "paths separated by colons"
)
GDS_CHUNK_SIZE = Setting("DALI_GDS_CHUNK_SIZE", 2 << 20, _parse_chunk_size, "a power of 2 from 4k to 16M")
EXTRA_PATH = Setting("DALI_EXTRA_PATH", "", str, "a path")
USE_EXEC2 = _switch("DALI_USE_EXEC2", False)  # there is one executor
AFFINITY_MASK: Setting[tuple[int, ...]] = Setting(
    "DALI_AFFINITY_MASK",
    (),
    lambda text: tuple(_parse_natural(core.strip()) for core in text.split(",")),
    "CPU numbers separated by commas",
)
DISABLE_NVML = _switch("DALI_DISABLE_NVML", False)

USE_DEVICE_MEM_POOL = _switch("DALI_USE_DEVICE_MEM_POOL", True)
USE_VMM = _switch("DALI_USE_VMM", True)
USE_CUDA_MALLOC_ASYNC = _switch("DALI_USE_CUDA_MALLOC_ASYNC", False)
USE_PINNED_MEM_POOL = _switch("DALI_USE_PINNED_MEM_POOL", True)
RESTRICT_PINNED_MEM = _switch("DALI_RESTRICT_PINNED_MEM", False)
MALLOC_POOL_THRESHOLD = Setting(
    "DALI_MALLOC_POOL_THRESHOLD", 0, parse_bytes, "a whole number of bytes, or of KiB or MiB with k or M after it"
)
GROWTH_FACTOR = _growth_factor("DALI_BUFFER_GROWTH_FACTOR")
HOST_GROWTH_FACTOR = _growth_factor("DALI_HOST_BUFFER_GROWTH_FACTOR", GROWTH_FACTOR)
DEVICE_GROWTH_FACTOR = _growth_factor("DALI_DEVICE_BUFFER_GROWTH_FACTOR", GROWTH_FACTOR)
HOST_SHRINK_THRESHOLD = _number("DALI_HOST_BUFFER_SHRINK_THRESHOLD", 0.5, 0, 1)

S3_ENDPOINT = _aws_url("AWS_ENDPOINT_URL")
S3_SERVICE_ENDPOINT = _aws_url("AWS_ENDPOINT_URL_S3")
S3_REGION = Setting("AWS_REGION", "", str, "a region")
S3_NO_VERIFY_SSL = _switch("DALI_S3_NO_VERIFY_SSL", False)
GCS_ENDPOINT = _url("DALI_GCS_ENDPOINT_URL")
GCS_ANONYMOUS = _switch("DALI_GCS_ANONYMOUS", False)
GCS_VERIFY_CHECKSUMS = _switch("DALI_GCS_VERIFY_CHECKSUMS", False)
GCS_REQUEST_TIMEOUT = Setting("DALI_GCS_REQUEST_TIMEOUT_SEC", 60, _parse_natural, "a whole number of seconds, or 0")

_CACHE_DIR = Setting("STOKER_CACHE_DIR", "", str, "a path")
CACHE_LIMIT = Setting(
    "STOKER_CACHE_LIMIT",
    100 << 30,
    lambda text: parse_bytes(text, "kMGT"),
    "a whole number of bytes, with k, M, G or T after it if you like",
)
CACHE_DAYS = _number("STOKER_CACHE_DAYS", 30.0, 0, 10**6)


def every() -> list[Setting]:
    return sorted((value for value in globals().values() if isinstance(value, Setting)), key=lambda each: each.name)


def check_all() -> None:
    """Reports a mistake in any of DALI's or stoker's variables, even one that this program has no use for."""
    for setting in every():
        if setting.name.startswith(("DALI_", "STOKER_")):
            setting.get()
    device_allocator()


def device_allocator() -> str:
    """One of vmm, pool, async and plain."""
    if not USE_CUDA_MALLOC_ASYNC.get():
        return ("vmm" if USE_VMM.get() else "pool") if USE_DEVICE_MEM_POOL.get() else "plain"
    for other, clashing in ((USE_DEVICE_MEM_POOL, False), (USE_VMM, True)):
        if other.is_set and other.get() == clashing:
            raise InvalidValue(
                f"DALI_USE_CUDA_MALLOC_ASYNC=1 cannot be used with {other.name}={clashing:d}. "
                f"Set DALI_USE_CUDA_MALLOC_ASYNC to 0, or {other.name} to {not clashing:d}, or unset one of them."
            )
    return "async"


def usable_cores() -> int:
    """Threads beyond a container's CPU quota would only get the whole process paused."""
    cores = (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()) or 1
    return math.ceil(min(cores, cpu_quota()))


def default_num_threads() -> int:
    return NUM_THREADS.get() or usable_cores()


def cache_dir() -> Path:
    return Path(_CACHE_DIR.get() or import_on_use("platformdirs").user_cache_dir("stoker"))
