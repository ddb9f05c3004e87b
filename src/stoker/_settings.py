"""Every environment variable that stoker reads. Each is parsed when it is needed, so programs may set it late."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Setting(Generic[T]):
    name: str
    default: T
    parse: Callable[[str], T]
    allowed: str

    def get(self) -> T:
        text = os.environ.get(self.name, "").strip()
        if not text:
            return self.default
        try:
            return self.parse(text)
        except ValueError:
            raise ValueError(f"{self.name} is set to {text!r}, but must be {self.allowed}.") from None


def _switch(name: str, default: bool) -> Setting[bool]:
    return Setting(name, default, lambda text: bool(("0", "1").index(text)), "0 or 1")


def _parse_count(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def _count(name: str, default: int) -> Setting[int]:
    return Setting(name, default, _parse_count, "a whole number of at least 1")


def _parse_share(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise ValueError(text)
    return float(text)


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
JPEG_ENGINE_SHARE = Setting("STOKER_JPEG_ENGINE_SHARE", 0.0, _parse_share, "a number from 0 to 1")
DECODER_LOG_LEVEL = Setting(
    "DALI_NVIMGCODEC_LOG_LEVEL", 2, lambda text: 1 + tuple("12345").index(text), "1, 2, 3, 4 or 5"
)
REQUIRE_GPU = _switch("STOKER_REQUIRE_GPU", False)
INSTRUCTION_SET = Setting(
    "STOKER_INSTRUCTION_SET", len(INSTRUCTION_SETS) - 1, INSTRUCTION_SETS.index, " or ".join(INSTRUCTION_SETS)
)
PRELOAD_PLUGINS: Setting[tuple[str, ...]] = Setting(
    "DALI_PRELOAD_PLUGINS", (), lambda text: tuple(filter(None, text.split(":"))), "paths separated by colons"
)
GDS_CHUNK_SIZE = Setting("DALI_GDS_CHUNK_SIZE", 2 << 20, _parse_chunk_size, "a power of 2 from 4k to 16M")
EXTRA_PATH = Setting("DALI_EXTRA_PATH", "", str, "a path")

S3_ENDPOINT = _aws_url("AWS_ENDPOINT_URL")
S3_SERVICE_ENDPOINT = _aws_url("AWS_ENDPOINT_URL_S3")
S3_REGION = Setting("AWS_REGION", "", str, "a region")
S3_NO_VERIFY_SSL = _switch("DALI_S3_NO_VERIFY_SSL", False)
GCS_ENDPOINT = _url("DALI_GCS_ENDPOINT_URL")
GCS_ANONYMOUS = _switch("DALI_GCS_ANONYMOUS", False)
GCS_VERIFY_CHECKSUMS = _switch("DALI_GCS_VERIFY_CHECKSUMS", False)
GCS_REQUEST_TIMEOUT = Setting("DALI_GCS_REQUEST_TIMEOUT_SEC", 60, _parse_natural, "a whole number of seconds, or 0")

_CACHE_DIR = Setting("STOKER_CACHE_DIR", "", str, "a path")


def default_num_threads() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return NUM_THREADS.get() or usable or 1


def cache_dir() -> Path:
    shared = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(_CACHE_DIR.get() or os.path.join(shared, "stoker"))
