"""The structures of include/stoker_plugin.h."""

import ctypes
from ctypes import POINTER, c_char_p, c_int32, c_int64, c_void_p

import numpy as np

VERSION = 1
MAX_DIMS = 8
KINDS = (int, float, bool, str)

TENSOR = np.dtype(
    [("data", "i8"), ("size", "i8"), ("dtype", "i4"), ("ndim", "i4"), ("shape", "i8", MAX_DIMS), ("layout", "S16")]
)
VALUE = np.dtype([("integer", "i8"), ("number", "f8"), ("text", "i8")])
SAMPLE = np.dtype([("inputs", "i8"), ("outputs", "i8"), ("arguments", "i8"), ("seed", "u8")])


class Argument(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("doc", c_char_p), ("kind", c_int32), ("default_value", c_char_p))


class OperatorEntry(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("doc", c_char_p),
        ("num_inputs", c_int32),
        ("num_outputs", c_int32),
        ("arguments", POINTER(Argument)),
        ("num_arguments", c_int32),
        ("is_random", c_int32),
        ("describe", c_void_p),
        ("run_cpu", c_void_p),
        ("run_gpu", ctypes.CFUNCTYPE(c_char_p, c_void_p, c_int64, c_void_p)),
    )


class Plugin(ctypes.Structure):
    _fields_ = (
        ("operators", POINTER(OperatorEntry)),
        ("count", c_int64),
        ("each", ctypes.CFUNCTYPE(c_char_p, c_void_p, c_void_p, POINTER(c_int64), c_int64)),
    )
