"""Compiles the package's CUDA sources with NVRTC, which needs no GPU, and caches the results on disk."""

import hashlib
import os
import re
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

from stoker import _settings
from stoker.errors import StokerError

PACKAGE = Path(__file__).parent.parent
# Without fused multiply-add, float expressions give the CPU's bits.
_OPTIONS = ("--std=c++17", "--fmad=false", "--device-as-default-execution-space", "--generate-line-info")
_DIGEST_BYTES = 32


@cache
def headers_of(source: str) -> dict[str, bytes]:
    """The package's headers that a file of the package includes, directly or not."""
    headers = {}
    for name in re.findall(r'^#include "(.+)"', (PACKAGE / source).read_text(), re.MULTILINE):
        headers |= {name: (PACKAGE / name).read_bytes(), **headers_of(name)}
    return headers


def compile_binary(source: str, architecture: int) -> bytes:
    from cuda.bindings import nvrtc

    try:
        known = nvrtc.nvrtcGetSupportedArchs()[1]
    except Exception as error:  # each release of cuda-bindings has its own exception for a missing library
        raise StokerError('NVRTC, which compiles the kernels, was not found. Run pip install ".[cuda13]".') from error
    if architecture < min(known):
        raise StokerError(f'This NVRTC no longer supports sm_{architecture} GPUs. Run pip install ".[cuda12]".')
    # A GPU newer than the compiler gets PTX, which its driver finishes.
    target = f"sm_{architecture}" if architecture in known else f"compute_{max(a for a in known if a < architecture)}"
    headers = headers_of(source)
    names = [name.encode() for name in headers]
    _, program = nvrtc.nvrtcCreateProgram(
        (PACKAGE / source).read_bytes(), source.encode(), len(names), list(headers.values()), names
    )
    try:
        options = [option.encode() for option in (*_OPTIONS, f"--gpu-architecture={target}")]
        if nvrtc.nvrtcCompileProgram(program, len(options), options)[0]:
            log = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
            nvrtc.nvrtcGetProgramLog(program, log)
            raise StokerError(f"{source} did not compile for {target}:\n{log.decode(errors='replace')}")
        kind = "CUBIN" if architecture in known else "PTX"
        binary = bytearray(getattr(nvrtc, f"nvrtcGet{kind}Size")(program)[1])
        getattr(nvrtc, f"nvrtcGet{kind}")(program, binary)
        return bytes(binary)
    finally:
        nvrtc.nvrtcDestroyProgram(program)


def cached_binary(source: str, architecture: int) -> bytes:
    """A cache file is a SHA-256 digest and then the binary, so that a damaged one never reaches the driver."""
    key = hashlib.sha256(repr((_OPTIONS, headers_of(source), (PACKAGE / source).read_bytes())).encode()).hexdigest()[
        :20
    ]
    path = _settings.cache_dir() / "kernels" / f"{Path(source).stem}-sm{architecture}-{key}"
    with suppress(OSError):
        stored = path.read_bytes()
        if hashlib.sha256(stored[_DIGEST_BYTES:]).digest() == stored[:_DIGEST_BYTES]:
            return stored[_DIGEST_BYTES:]
    binary = compile_binary(source, architecture)
    with suppress(OSError):  # a read-only home costs only start-up time
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
            file.write(hashlib.sha256(binary).digest() + binary)
        os.replace(file.name, path)
    return binary
