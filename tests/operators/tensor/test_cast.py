import math

import numpy as np
import pytest
from support.check import EXACT, assert_close, check_operator
from support.pipelines import Data, run
from support.samples import assert_refused, calling, images, noise

from stoker import types

TYPES = [types.DALIDataType(number) for number in range(12)]
EDGES = [0, 0.3, -0.3, 0.5, -0.5, 1.5, 2.5, 127.5, 255.5, -129, 65504, 2.0**31, 2.0**32, -(2.0**63), 2.0**64, np.inf]


def converted(value, dtype):
    if dtype.kind == "f":
        return dtype.type(value)
    if isinstance(value, float) and math.isfinite(value):
        value = int(math.copysign(math.floor(abs(value) + 0.5), value))
    return value != 0 if dtype.kind == "b" else min(max(value, np.iinfo(dtype).min), np.iinfo(dtype).max)


@pytest.mark.filterwarnings("ignore:overflow encountered")
@pytest.mark.parametrize("source", TYPES, ids=lambda dtype: dtype.name)
def test_every_pair_of_types(source):
    element = np.dtype(types.to_numpy_type(source))
    samples = [np.array([converted(float(value), element) for value in EDGES], element), noise(5, element)]
    # DALI rounds ties to float16 away from zero, where IEEE 754 rounds them to even.
    targets = [target for target in TYPES if target != types.FLOAT16]

    def reference(sample):
        dtypes = (np.dtype(types.to_numpy_type(target)) for target in targets)
        return tuple(np.array([converted(value, dtype) for value in sample.tolist()], dtype) for dtype in dtypes)

    def graph(api, data):
        return tuple(calling("cast", dtype=target)(api, data) for target in targets)

    check_operator(graph, samples, reference=reference, dali=EXACT)


@pytest.mark.parametrize("dtype", [types.FLOAT16, types.BFLOAT16])
def test_narrow_floats_round_to_even(dtype):
    samples = [np.float32([2049, 2051, 257, 259, 1e-7, -0.0, 65519]), noise(40, "float32")]
    check_operator(
        calling("cast", dtype=dtype), samples, reference=lambda s: s.astype(types.to_numpy_type(dtype)), dali=None
    )


def test_nan_becomes_zero():
    assert_close(run(calling("cast", dtype=types.INT32), [np.float32([np.nan])]), [Data([np.int32([0])])])


@pytest.mark.parametrize("data", [images("FCHW"), [noise(()), noise((), seed=1)], [noise((1, 2) * 4)]])
def test_any_shape_and_layout_is_kept(data):
    check_operator(calling("cast", dtype=types.FLOAT), data, reference=np.float32, dali=EXACT, empty=False)


def test_bad_arguments():
    assert_refused(calling("cast"), images(), saying="'dtype' is required")
    assert_refused(calling("cast", dtype=types.NO_TYPE), images(), saying="'dtype' must be")
