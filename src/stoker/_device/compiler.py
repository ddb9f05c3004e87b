"""Compiles CUDA sources with NVRTC, which needs no GPU, and caches the results on disk."""

import hashlib
import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from stoker import _settings
from stoker._device.nvrtc_choice import load_nvrtc
from stoker._files import replace_file
from stoker.errors import StokerError

PACKAGE = Path(__file__).parent.parent
# Without fused multiply-add, float expressions give the CPU's bits.
_OPTIONS = ("--std=c++17", "--fmad=false", "--device-as-default-execution-space", "--generate-line-info")
_DIGEST_BYTES = 32
_ANY_DRIVER = 13000


class Text(NamedTuple):
    """CUDA source that is in no file of the package. `name` is what messages and the cache call it."""

    name: str
    code: str


Source = str | Text
"""A string is a file's path inside the package."""


@cache
def variant(source: str, **macros: object) -> Text:
    """A file of the package with some macros defined, so that only the instantiation that is used is compiled."""
    return Text(Path(source).name, "".join(f"#define {n} {v}\n" for n, v in macros.items()) + f'#include "{source}"\n')


def text_of(source: Source) -> Text:
    return source if isinstance(source, Text) else Text(str(source), (PACKAGE / source).read_text("utf-8"))


@cache
def headers_of(source: Source) -> dict[str, bytes]:
    """The package's headers that a source includes, directly or not."""
    headers: dict[str, bytes] = {}
    for name in re.findall(r'^#include "(.+)"', text_of(source).code, re.MULTILINE):
        if (PACKAGE / name).is_file():  # the compiler reports the others
            headers |= {name: (PACKAGE / name).read_bytes(), **headers_of(name)}
    return headers


def compile_binary(source: Source, architecture: int, driver_version: int = _ANY_DRIVER) -> bytes:
    nvrtc = load_nvrtc(architecture, driver_version)
    known = nvrtc.nvrtcGetSupportedArchs()[1]
    # A GPU newer than the compiler gets PTX, which its driver finishes.
    target = f"sm_{architecture}" if architecture in known else f"compute_{max(a for a in known if a < architecture)}"
    text, headers = text_of(source), headers_of(source)
    names = [name.encode() for name in headers]
    _, program = nvrtc.nvrtcCreateProgram(
        text.code.encode(), text.name.encode(), len(names), list(headers.values()), names
    )
    try:
        options = [option.encode() for option in (*_OPTIONS, f"--gpu-architecture={target}")]
        if nvrtc.nvrtcCompileProgram(program, len(options), options)[0]:
            log = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
            nvrtc.nvrtcGetProgramLog(program, log)
            raise StokerError(f"{text.name} did not compile for {target}:\n{log.decode(errors='replace')}")
        kind = "CUBIN" if architecture in known else "PTX"
        binary = bytearray(getattr(nvrtc, f"nvrtcGet{kind}Size")(program)[1])
        getattr(nvrtc, f"nvrtcGet{kind}")(program, binary)
        return bytes(binary)
    finally:
        nvrtc.nvrtcDestroyProgram(program)


def cached_binary(source: Source, architecture: int, driver_version: int = _ANY_DRIVER) -> bytes:
    """A cache file is a SHA-256 digest and then the binary, so that a damaged one never reaches the driver."""
    text = text_of(source)
    key = hashlib.sha256(repr((_OPTIONS, headers_of(source), text.code.encode())).encode()).hexdigest()[:20]
    path = _settings.cache_dir() / "kernels" / f"{Path(text.name).stem}-sm{architecture}-{key}"
    with suppress(OSError):
        stored = path.read_bytes()
        if hashlib.sha256(stored[_DIGEST_BYTES:]).digest() == stored[:_DIGEST_BYTES]:
            return stored[_DIGEST_BYTES:]
    binary = compile_binary(source, architecture, driver_version)
    with suppress(OSError):  # a read-only home costs only start-up time
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, hashlib.sha256(binary).digest() + binary)
    return binary
