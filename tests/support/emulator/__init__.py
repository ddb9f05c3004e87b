"""A stand-in for a GPU, so that the GPU code paths and the kernels' own source are tested on machines without one.

It shows wrong logic. It cannot show wrong stream ordering, races between blocks, or host code that reads device memory.
"""

import contextlib
import ctypes
import hashlib
import os
import subprocess
import tempfile
import threading
from functools import cache
from pathlib import Path

import numpy as np

from stoker import _native
from stoker._device import driver
from stoker._device.compiler import PACKAGE, Text, headers_of

HERE = Path(__file__).parent
FLAGS = ["-std=c++17", "-O1", "-shared", "-fPIC", "-ffp-contract=off", "-fno-strict-aliasing", "-w", f"-I{PACKAGE}"]


def build(source, *options, headers=()):
    inputs = [source, HERE / "cuda.h", *(PACKAGE / header for header in headers)]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in inputs)).hexdigest()[:16]
    library = Path(tempfile.gettempdir()) / f"stoker-emulator-{os.getuid()}" / f"{source.stem}-{digest}.so"
    if not library.exists():
        library.parent.mkdir(mode=0o700, exist_ok=True)
        partial = library.with_suffix(f".{os.getpid()}-{threading.get_ident()}")
        subprocess.run([os.environ.get("CXX", "c++"), *FLAGS, *options, source, "-o", partial], check=True)
        partial.replace(library)
    return library


@cache
def runtime():
    return ctypes.CDLL(str(build(HERE / "driver.cpp")), ctypes.RTLD_GLOBAL)


@cache
def module(source):
    runtime()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, source.name) if isinstance(source, Text) else PACKAGE / source
        if isinstance(source, Text):
            path.write_text(source.code)
        return ctypes.CDLL(str(build(path, "-include", HERE / "cuda.h", "-x", "c++", headers=headers_of(source))))


def address_of(function):
    return ctypes.cast(function, ctypes.c_void_p).value


class StreamOrderedPool:
    def __init__(self, gpu):
        self._gpu, self._sizes, self._reserved = gpu, {}, 0

    def allocate(self, size):
        self._sizes[address := self._gpu.allocate(size)] = size
        self._reserved = max(self._reserved, sum(self._sizes.copy().values()))
        return address

    def free(self, address, fence):
        del self._sizes[address]
        self._gpu.free(address)
        self.trim(self._kept)

    def keep(self, size):
        self._kept = size

    def trim(self, kept_bytes):
        self._reserved = max(min(self._reserved, kept_bytes), sum(self._sizes.copy().values()))

    def reserved_bytes(self):
        return self._reserved


class EmulatedGpu:
    """Has the methods of `driver.Gpu`."""

    number = 0
    name = "emulated GPU"
    architecture = 90

    def __init__(self):
        self.allocations = {}

    def allocate(self, size):
        memory = np.full(size + 256, 0xCD, np.uint8)  # so that reading what was never written shows
        address = -(-_native.address_of(memory) // 256) * 256
        self.allocations[address] = memory
        return address

    def free(self, address):
        del self.allocations[address]

    allocate_pinned, free_pinned = allocate, free

    def has_memory_pools(self):
        return True

    def stream_ordered_pool(self):
        return StreamOrderedPool(self)

    def total_bytes(self):
        return 16 << 30

    def bus_id(self):
        return "00000000:00:00.0"

    def copy(self, target, source, size, stream=0):
        ctypes.memmove(target, source, size)

    def open_stream(self, spins):
        functions = [address_of(getattr(runtime(), name, runtime().succeed)) for name in driver.NATIVE_FUNCTIONS]
        return _native.CudaStream(functions, 0, 0, 0), 0, 0

    def kernel(self, source, name):
        return address_of(getattr(module(source), name))

    def current(self):
        return contextlib.nullcontext()

    def fence(self):
        return 1

    def has_passed(self, fence):
        return True

    def _nothing_to_do(self, *arguments):
        pass

    synchronize = close_stream = recycle = wait = _nothing_to_do


def install():
    gpu = EmulatedGpu()
    driver.why_no_gpu = lambda: None
    driver.gpu_count = lambda: 1
    driver.current_device = lambda: 0
    driver.get_gpu = lambda number: gpu
