"""The CUDA driver, loaded on first use."""

import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from stoker import _native, _settings
from stoker._caller import user_frame
from stoker._device import compiler
from stoker._device.stream_ordered_pool import StreamOrderedPool
from stoker.errors import InvalidValue, NoGpuWarning, StokerError

# In the order of CudaStream::Function.
NATIVE_FUNCTIONS = (
    "cuCtxPushCurrent",
    "cuCtxPopCurrent",
    "cuGetErrorName",
    "cuMemcpyAsync",
    "cuMemsetD8Async",
    "cuStreamWaitEvent",
    "cuEventRecord",
    "cuEventSynchronize",
    "cuLaunchKernel",
)
_ABI_VERSION = 12000
_FIRST_WITH_CONTEXT_EVENTS = 12050


def _checked(result: tuple[Any, ...]) -> Any:
    status, *values = result
    if status:
        error = MemoryError if status.name == "CUDA_ERROR_OUT_OF_MEMORY" else StokerError
        raise error(f"the CUDA driver reported {status.name}")
    return values[0] if values else None


class Gpu:
    """One device's primary context, which torch, JAX and CuPy use too. Handles are plain integers."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.cuda = cuda = _driver()
        self._device = device = _checked(cuda.cuDeviceGet(number))
        self._context = _checked(cuda.cuDevicePrimaryCtxRetain(device))
        self.name = _checked(cuda.cuDeviceGetName(128, device)).split(b"\0")[0].decode()
        self.architecture = 10 * self._attribute("COMPUTE_CAPABILITY_MAJOR") + self._attribute(
            "COMPUTE_CAPABILITY_MINOR"
        )
        self._functions = list(map(_address_of, NATIVE_FUNCTIONS))
        self._has_context_events = _checked(cuda.cuDriverGetVersion()) >= _FIRST_WITH_CONTEXT_EVENTS
        self._modules: dict[compiler.Source, Any] = {}
        self._kernels: dict[tuple[compiler.Source, str], int] = {}
        self._loading = threading.Lock()
        self._spare_events: list[int] = []

    @contextmanager
    def current(self) -> Iterator[Any]:
        _checked(self.cuda.cuCtxPushCurrent(self._context))
        try:
            yield self.cuda
        finally:
            self.cuda.cuCtxPopCurrent()

    def call(self, function: str, *arguments: Any) -> Any:
        with self.current() as cuda:
            return _checked(getattr(cuda, function)(*arguments))

    def _attribute(self, name: str) -> int:
        attribute = getattr(self.cuda.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
        return int(_checked(self.cuda.cuDeviceGetAttribute(attribute, self._device)))

    def bus_id(self) -> str:
        return "{:08x}:{:02x}:{:02x}.0".format(*map(self._attribute, ("PCI_DOMAIN_ID", "PCI_BUS_ID", "PCI_DEVICE_ID")))

    def total_bytes(self) -> int:
        return int(self.call("cuDeviceTotalMem", self._device))

    def has_memory_pools(self) -> bool:
        return bool(self._attribute("MEMORY_POOLS_SUPPORTED"))

    def stream_ordered_pool(self) -> StreamOrderedPool:
        if not self.has_memory_pools():
            raise StokerError(f"{self.name} does not support cudaMallocAsync. Unset DALI_USE_CUDA_MALLOC_ASYNC.")
        return StreamOrderedPool(self)

    def allocate(self, size: int) -> int:
        return int(self.call("cuMemAlloc", size))

    def free(self, address: int) -> None:
        self.call("cuMemFree", address)

    def allocate_pinned(self, size: int) -> int:
        return int(self.call("cuMemHostAlloc", size, self.cuda.CU_MEMHOSTALLOC_PORTABLE))

    def free_pinned(self, address: int) -> None:
        self.call("cuMemFreeHost", address)

    def copy(self, target: int, source: int, size: int, stream: int = 0) -> None:
        """Enqueues a copy between any two addresses."""
        if size:
            self.call("cuMemcpyAsync", target, source, size, stream)

    def synchronize(self, stream: int = 0) -> None:
        self.call("cuStreamSynchronize", stream)

    def open_stream(self, spins: bool) -> tuple[Any, int, int]:
        """A maker of native steps, its stream, and the event that it sleeps or spins on."""
        with self.current() as cuda:
            # Loading is a small share of the GPU's work, and the training loop waits for it, so it goes first.
            _, _, highest = cuda.cuCtxGetStreamPriorityRange()
            stream = int(_checked(cuda.cuStreamCreateWithPriority(cuda.CUstream_flags.CU_STREAM_NON_BLOCKING, highest)))
            flags = cuda.CUevent_flags.CU_EVENT_DISABLE_TIMING | (
                0 if spins else cuda.CUevent_flags.CU_EVENT_BLOCKING_SYNC
            )
            event = int(_checked(cuda.cuEventCreate(flags)))
        return _native.CudaStream(self._functions, int(self._context), stream, event), stream, event

    def close_stream(self, stream: int, event: int) -> None:
        self.call("cuEventDestroy", event)
        self.call("cuStreamDestroy", stream)

    def fence(self) -> int | None:
        """An event that follows all the work now queued on every stream, whoever queued it.

        Old drivers have no such event, so this waits for that work instead, and gives None.
        """
        if not self._has_context_events:
            self.call("cuCtxSynchronize")
            return None
        try:
            event = self._spare_events.pop()
        except IndexError:
            event = int(self.call("cuEventCreate", self.cuda.CUevent_flags.CU_EVENT_DISABLE_TIMING))
        _checked(self.cuda.cuCtxRecordEvent(self._context, event))
        return event

    def has_passed(self, fence: int) -> bool:
        return _native.has_event_passed(_address_of("cuEventQuery"), fence)

    def wait(self, fence: int) -> None:
        self.call("cuEventSynchronize", fence)

    def recycle(self, fence: int) -> None:
        self._spare_events.append(fence)

    def kernel(self, source: compiler.Source, name: str) -> int:
        if (source, name) not in self._kernels:
            with self._loading:
                if source not in self._modules:
                    self._modules[source] = self._load(source)
                self._kernels[source, name] = int(
                    self.call("cuModuleGetFunction", self._modules[source], name.encode())
                )
        return self._kernels[source, name]

    def _load(self, source: compiler.Source) -> Any:
        try:
            return self.call("cuModuleLoadData", compiler.cached_binary(source, self.architecture))
        except StokerError:  # another machine, with a newer driver, may have filled the cache
            return self.call("cuModuleLoadData", compiler.compile_binary(source, self.architecture))


class _Unavailable(Exception):
    pass


_is_inherited = False


@cache
def _driver() -> Any:
    if _is_inherited:
        raise _Unavailable("CUDA was started before this process was forked (start it with 'spawn' to use the GPU)")
    try:
        from cuda.bindings import driver
    except ImportError:
        raise _Unavailable(
            'stoker was installed without CUDA support (pip install ".[cuda13]", or ".[cuda12]")'
        ) from None
    try:
        status = driver.cuInit(0)[0]
    except Exception:  # each release of cuda-bindings has its own exception for a missing library
        raise _Unavailable("no NVIDIA driver was found") from None
    if status:
        raise _Unavailable(f"the CUDA driver reported {status.name}")
    return driver


@cache
def _address_of(function: str) -> int:
    return int(_checked(_driver().cuGetProcAddress(function.encode(), _ABI_VERSION, 0)))


@cache
def why_no_gpu() -> str | None:
    try:
        _driver()
    except _Unavailable as reason:
        return str(reason)
    return None


def gpu_count() -> int:
    return int(_checked(_driver().cuDeviceGetCount()))


@cache
def get_gpu(number: int) -> Gpu:
    count = gpu_count()
    if not 0 <= number < count:
        raise InvalidValue(f"device_id is {number}, but this process sees {count} GPU(s), numbered from 0.")
    return Gpu(number)


def current_device() -> int:
    """The device that this thread last chose, through any library."""
    return _native.current_device(_address_of("cuCtxGetDevice"))


_warned = False


def find_gpu(number: int | None) -> Gpu | None:
    """The GPU to run on (the current one if `number` is None), or None, after one warning, if there is none."""
    global _warned
    reason = why_no_gpu()
    if reason is None:
        return get_gpu(current_device() if number is None else number)
    if _settings.REQUIRE_GPU.get():
        raise StokerError(f"STOKER_REQUIRE_GPU=1 is set, and no GPU can be used: {reason}.")
    if not _warned:
        _warned = True
        message = f"No GPU can be used: {reason}. GPU operators will run on the CPU, with the same results."
        warnings.warn(message, NoGpuWarning, stacklevel=user_frame()[1])
    return None


def _after_fork(caches: tuple[Any, ...] = (_driver, _address_of, why_no_gpu, get_gpu)) -> None:
    global _is_inherited
    if _driver.cache_info().currsize:
        _is_inherited = True
        for cached in caches:
            cached.cache_clear()


os.register_at_fork(after_in_child=_after_fork)
