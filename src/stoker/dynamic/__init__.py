"""Dynamic mode: every operator, called on data from ordinary Python. See docs/dynamic-mode.md."""

# ruff: noqa: F401 - the names are imported for users

import typing as _typing

from stoker.dynamic import _namespace, _types, capture, checkpoint, math, pytorch, random
from stoker.dynamic._adapter import StepPipeline, StepSource, as_constant, as_pipeline, rng_for
from stoker.dynamic._batch import Batch, as_batch, batch
from stoker.dynamic._context import EvalContext, EvalMode, ThreadPool, get_num_threads, set_num_threads
from stoker.dynamic._device import Device, DeviceLike, device
from stoker.dynamic._external_source import ExternalSource
from stoker.dynamic._imread import imread
from stoker.dynamic._streams import (
    Stream,
    get_current_stream,
    get_default_stream,
    set_current_stream,
    set_default_stream,
    stream,
)
from stoker.dynamic._tensor import Tensor, as_tensor, tensor
from stoker.dynamic._type_ids import type_id
from stoker.dynamic._types import (
    DataType,
    DType,
    ImageType,
    InterpType,
    bfloat16,
    dtype,
    float16,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    uint8,
    uint16,
    uint32,
    uint64,
)

bool = _types.boolean

_namespace.populate()

if _typing.TYPE_CHECKING:  # the operators are made on first use, where a type checker cannot see them
    from stoker.dynamic._signatures import *  # noqa: F403

    def __getattr__(name: str) -> _typing.Any: ...
