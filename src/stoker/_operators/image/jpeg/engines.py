"""Decodes a share of each batch on the GPU's JPEG engines, through nvJPEG. They take no time from the CUDA cores."""

import ctypes
import weakref
from functools import cache
from typing import Any

import numpy as np

from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType
from stoker._device.driver import Gpu
from stoker._device.lane import Lane
from stoker._operators.image import decoder_log

_HARDWARE_BACKEND, _INTERLEAVED_RGB, _INTERLEAVED_BGR = 3, 5, 6
_ROW_ALIGNMENT = 64
_IMAGE = np.dtype([("channel", np.int64, 4), ("pitch", np.int64, 4)])  # nvjpegImage_t


class EngineError(Exception):
    pass


def load_library() -> Any:
    try:
        from cuda.pathfinder import load_nvidia_dynamic_lib

        return ctypes.CDLL(load_nvidia_dynamic_lib("nvjpeg").abs_path)
    except Exception as error:  # each release of cuda-pathfinder has its own exception for a missing library
        raise EngineError('nvJPEG was not found (pip install ".[cuda13]", or ".[cuda12]")') from error


class Engines:
    """One pipeline's nvJPEG handle, and a decoder state for each batch in flight."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu, self._library = gpu, load_library()
        self._handle = ctypes.c_void_p()
        self._idle_states: list[ctypes.c_void_p] = []
        self._states: list[ctypes.c_void_p] = []
        self._call("nvjpegCreateEx", _HARDWARE_BACKEND, None, None, 0, ctypes.byref(self._handle))
        weakref.finalize(self, _destroy, gpu, self._library, self._handle, self._states).atexit = False

    def decode(self, lane: Lane, files: Batch, shapes: np.ndarray, as_bgr: bool) -> Batch:
        """Whole images, as rows of bytes with padding."""
        pitches = -(-shapes[:, 1] * 3 // _ROW_ALIGNMENT) * _ROW_ALIGNMENT
        images = lane.allocate(np.c_[shapes[:, 0], pitches], DALIDataType.UINT8, place="device")
        targets = np.zeros(len(files), _IMAGE)
        targets["channel"][:, 0], targets["pitch"][:, 0] = images.addresses, pitches
        tables = (files.addresses, files.sample_bytes, targets)
        lease = _Lease(self._idle_states, self._take_state())
        lane.keep(self, lease, tables)
        with lane.borrow_stream() as stream:
            order = _INTERLEAVED_BGR if as_bgr else _INTERLEAVED_RGB
            self._call("nvjpegDecodeBatchedInitialize", self._handle, lease.state, len(files), 1, order)
            pointers = [ctypes.c_void_p(table.ctypes.data) for table in tables]
            self._call("nvjpegDecodeBatched", self._handle, lease.state, *pointers, ctypes.c_void_p(stream))
        return images

    def _take_state(self) -> ctypes.c_void_p:
        try:
            return self._idle_states.pop()
        except IndexError:
            state = ctypes.c_void_p()
            self._call("nvjpegJpegStateCreate", self._handle, ctypes.byref(state))
            self._states.append(state)
            return state

    def _call(self, function: str, *arguments: Any) -> None:
        with self._gpu.current():
            if status := getattr(self._library, function)(*arguments):
                raise EngineError(f"{function} gave status {status}")


class _Lease:
    """A state may serve another batch once the lane, and so the stream, has finished with it."""

    def __init__(self, idle: list[ctypes.c_void_p], state: ctypes.c_void_p) -> None:
        self._idle, self.state = idle, state

    def __del__(self) -> None:
        self._idle.append(self.state)


def _destroy(gpu: Gpu, library: Any, handle: ctypes.c_void_p, states: list[ctypes.c_void_p]) -> None:
    with gpu.current():
        for state in states:
            library.nvjpegJpegStateDestroy(state)
        library.nvjpegDestroy(handle)


@cache
def _warn_once(reason: str) -> None:
    decoder_log.log(decoder_log.WARNING, lambda: f"the JPEG engines were not used, so the CUDA cores were: {reason}.")


def _open(gpu: Gpu) -> Engines | None:
    try:
        return Engines(gpu)
    except EngineError as error:
        _warn_once(f"{error}; only some data-centre GPUs have them")
        return None


def decode_on_engines(lane: Lane, files: Batch, shapes: np.ndarray, as_bgr: bool) -> Batch | None:
    """None if there are no engines, or they refuse a file."""
    gpu = lane.gpu
    assert gpu is not None
    engines = lane.resources.shared(Engines, lambda: _open(gpu))
    try:
        return engines.decode(lane, files, shapes, as_bgr) if engines else None
    except EngineError as error:
        _warn_once(str(error))
        return None
