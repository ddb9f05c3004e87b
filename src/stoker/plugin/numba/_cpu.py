"""Compiles the loop over samples together with the user's function, so that no Python runs for a sample."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numba
import numpy as np
from numba.core import cgutils, errors, imputils
from numba.extending import intrinsic

from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, numpy_dtype
from stoker._graph.call import Call
from stoker.custom._samples import BlamingSample, in_parallel

_EACH_SAMPLE = """
def loop(table, place, end):
    for i in range(place[0], end):
        place[0] = i
        function({views})
"""
_WHOLE_BATCH = """
def loop(table, place, end):
    function({views})
"""


@intrinsic
def _pointer(context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], cgutils.voidptr_t)

    return numba.types.voidptr(address), generate


@intrinsic
def _copy(context: Any, array: Any, address: Any) -> Any:
    """Fills a new array from an address, and gives it. Numba's own copy goes element by element."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        target = context.make_array(array)(context, builder, arguments[0])
        source = builder.inttoptr(arguments[1], target.data.type)
        cgutils.raw_memcpy(builder, target.data, source, target.nitems, target.itemsize)
        return imputils.impl_ret_borrowed(context, builder, array, arguments[0])

    return numba.core.typing.signature(array, array, address), generate


@lru_cache(maxsize=128)
def compiled(function: Callable[..., Any]) -> Any:
    return function if numba.extending.is_jitted(function) else numba.njit(function, nogil=True)


@lru_cache(maxsize=128)
def _loop(
    function: Callable[..., Any], kinds: tuple[tuple[DALIDataType, int], ...], outputs: int, whole_batch: bool
) -> Any:
    """A row of the table has the address and then the extents of each array."""
    names: dict[str, Any] = {"function": compiled(function), "carray": numba.carray, "pointer": _pointer}
    names |= {"copy": _copy, "empty": np.empty}
    views, column = [], 0
    for index, (dtype, ndim) in enumerate(kinds):
        if dtype in (DALIDataType.FLOAT16, DALIDataType.BFLOAT16):
            raise TypeError(f"Numba has no {numpy_dtype(dtype)} on the CPU. Cast to float32 first.")
        names[f"type{index}"] = numpy_dtype(dtype).type
        shape = "".join(f"table[i, {column + 1 + axis}], " for axis in range(ndim))
        view = f"carray(pointer(table[i, {column}]), ({shape}), type{index})"
        if index >= outputs:  # copied just before its use, a sample is still in the cache
            view = f"copy(empty(({shape}), type{index}), table[i, {column}])"
        views.append(f"[{view} for i in range(end)]" if whole_batch else view)
        column += 1 + ndim
    exec((_WHOLE_BATCH if whole_batch else _EACH_SAMPLE).format(views=", ".join(views)), names)
    try:
        return numba.njit("void(int64[:, ::1], int64[::1], int64)", nogil=True)(names["loop"])
    except errors.NumbaError as error:
        raise TypeError(f"Numba cannot compile 'run_fn' for these types and dimensions. {error}") from None


def run(
    call: Call, function: Callable[..., Any], outputs: Sequence[Batch], inputs: Sequence[Batch], whole_batch: bool
) -> None:
    batches = [*outputs, *inputs]
    loop = _loop(function, tuple((batch.dtype, batch.ndim) for batch in batches), len(outputs), whole_batch)
    table = np.ascontiguousarray(np.column_stack([part for b in batches for part in (b.addresses, b.shapes)]))

    def work(indices: range) -> None:
        place = np.array([indices.start], np.int64)
        try:
            loop(table, place, indices.stop)
        except Exception:
            if whole_batch:
                raise
            with BlamingSample(int(place[0]), inputs):
                raise

    call.lane.flush()
    if not whole_batch:
        in_parallel(call, work)
    elif call.batch_size:
        call.lane.map(work, [range(call.batch_size)])
