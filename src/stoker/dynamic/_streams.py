"""CUDA streams. Operators run on streams of their own; these say what their GPU inputs must wait for."""

from __future__ import annotations

import threading
import weakref
from typing import Any

from stoker._device import driver
from stoker._device.export import stream_handle
from stoker.dynamic._device import current_gpu
from stoker.errors import InvalidType, InvalidValue


class Stream:
    """A new CUDA stream, or a wrapper that keeps another library's alive. Make one with `ndd.stream`."""

    create_new: Any = object()

    def __init__(self, *, stream: Any = create_new, device_id: int | None = None) -> None:
        found = None if stream is Stream.create_new else _device_of(stream)
        if None not in (found, device_id) and found != device_id:
            raise InvalidValue(f"The stream is on GPU {found}, but device_id is {device_id}. Leave device_id out.")
        self._device_id = next(number for number in (found, device_id, current_gpu()) if number is not None)
        if stream is Stream.create_new:
            if (gpu := driver.find_gpu(self._device_id)) is None:  # the CPU stands in, and never has work queued
                self._handle = 0
                return
            self._owner, self._handle, event = gpu.open_stream(spins=False)
            weakref.finalize(self, gpu.close_stream, self._handle, event).atexit = False
            return
        try:
            self._owner, self._handle = stream, stream_handle(stream)
        except (TypeError, ValueError):
            raise InvalidType(f"Expected a CUDA stream or its handle, not {type(stream).__name__}.") from None

    @property
    def handle(self) -> int:
        return self._handle

    @property
    def device_id(self) -> int:
        return self._device_id

    def synchronize(self) -> None:
        """Waits for the work that is queued on it."""
        if (gpu := driver.find_gpu(self._device_id)) is not None:
            gpu.synchronize(self._handle)

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self._handle

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stream) and (self._handle, self._device_id) == (other._handle, other._device_id)

    def __hash__(self) -> int:
        return hash(self._handle)

    def __repr__(self) -> str:
        return f"Stream(handle={self._handle:#x}, device_id={self._device_id})"


class _Chosen(threading.local):
    def __init__(self) -> None:
        self.current: dict[int, Stream | None] = {}
        self.own: dict[int, Stream] = {}


_CHOSEN = _Chosen()
_DEFAULTS: dict[int, Stream | None] = {}


def stream(*, stream: Any = Stream.create_new, device_id: int | None = None) -> Stream | None:
    """A new stream; or a wrapper for a handle or another library's stream. `stream=None` gives None."""
    return None if stream is None else Stream(stream=stream, device_id=device_id)


def set_default_stream(cuda_stream: Any, /, device_id: int | None = None) -> None:
    """Chooses a GPU's stream for the threads that have not chosen their own. None undoes that."""
    wrapped = stream(stream=cuda_stream, device_id=device_id)
    _DEFAULTS[wrapped.device_id if wrapped else current_gpu() if device_id is None else device_id] = wrapped


def get_default_stream(device_id: int | None = None) -> Stream | None:
    """What `set_default_stream` chose, if anything."""
    return _DEFAULTS.get(current_gpu() if device_id is None else device_id)


def set_current_stream(cuda_stream: Any, /) -> None:
    """Chooses this thread's stream for the current GPU. None undoes that."""
    _CHOSEN.current[current_gpu()] = stream(stream=cuda_stream, device_id=current_gpu())


def get_current_stream() -> Stream | None:
    """This thread's stream for the current GPU, made if none was chosen. With no GPU, none is made."""
    return stream_for(current_gpu())


def chosen_stream(gpu: int) -> Stream | None:
    return _CHOSEN.current.get(gpu) or _DEFAULTS.get(gpu) or _CHOSEN.own.get(gpu)


def stream_for(gpu: int) -> Stream | None:
    if chosen_stream(gpu) is None and not driver.why_no_gpu():
        _CHOSEN.own[gpu] = Stream(device_id=gpu)
    return chosen_stream(gpu)


def _device_of(stream: Any) -> int | None:
    numbers = (getattr(stream, name, None) for name in ("device_id", "device_index"))  # ours and CuPy's; torch's
    return next((number for number in numbers if isinstance(number, int) and number >= 0), None)
