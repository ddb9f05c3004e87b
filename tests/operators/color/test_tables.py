import numpy as np
import pytest
from support.check import EXACT, check_operator
from support.pipelines import Data
from support.samples import assert_refused, calling, images, noise

from stoker import types


def equalized(sample, layout):
    cv2 = pytest.importorskip("cv2")
    planes = np.moveaxis(sample, -1, 0) if layout.endswith("C") else sample
    flat = planes.reshape(-1, *planes.shape[-2:])
    result = np.array([cv2.equalizeHist(np.ascontiguousarray(plane)) for plane in flat]).reshape(planes.shape)
    return np.moveaxis(result, 0, -1) if layout.endswith("C") else result


@pytest.mark.parametrize(
    ("layout", "channels"),
    [("HW", 1), ("HWC", 3), ("HWC", 2), ("HWC", 5), ("CHW", 3), ("FHW", 1), ("FHWC", 4), ("FCHW", 2)],
)
def test_equalize(layout, channels):
    first, second, third = images(layout, channels=channels).samples
    data = Data([first, second // 9 + 40, np.full_like(third, 77)], layout)
    check_operator(calling("equalize"), data, reference=lambda sample: equalized(sample, layout), dali=EXACT)


def test_equalize_over_several_tiles():
    data = [noise((70, 67, 3)) // np.uint8([1, 2, 50]), noise((1, 1, 3))]
    check_operator(calling("equalize"), data, reference=lambda sample: equalized(sample, "HWC"), dali=EXACT)


@pytest.mark.parametrize("source", ["uint8", "int8", "uint16", "int16", "uint32", "int32", "int64", "uint64"])
def test_lookup_table_keys(source):
    entries = {0: 0.5, 3: -7.0, 127: 2.0, 255: 9.0, 65535: 4.0}
    data = [np.array([0, 1, 3, 127, 255, 256, 65535, 65536, -1, -253, 2**32 + 3]).astype(source), noise((40,), source)]
    check_operator(
        calling("lookup_table", keys=[3, *entries], values=[1.0, *entries.values()], default_value=-1.0),
        data,
        reference=lambda sample: np.float32([entries.get(key, -1) for key in sample.tolist()]),
        dali=EXACT,
    )


@pytest.mark.parametrize("target", ["UINT8", "INT8", "INT16", "INT64", "FLOAT16", "FLOAT64", "BOOL"])
def test_lookup_table_values(target):
    values = noise(256).astype(float) * 1.5 - 50 * (target != "BOOL")
    dtype = np.dtype(target.lower())
    table = values
    if dtype.kind in "iu":
        table = np.trunc(values + np.copysign(0.5, values)).clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
    graph = calling("lookup_table", keys=list(range(256)), values=values.tolist(), dtype=getattr(types, target))
    check_operator(graph, images(), reference=lambda sample: table.astype(dtype)[sample], dali=EXACT)


def test_an_empty_table_gives_the_default():
    graph = calling("lookup_table", default_value=3.0)
    check_operator(graph, images(), reference=lambda sample: np.full(sample.shape, 3, np.float32))


def test_refusals():
    assert_refused(calling("equalize"), images(dtype="int16"), saying="must be uint8")
    assert_refused(calling("equalize"), images("DHWC"), saying="has the layout 'DHWC'")
    assert_refused(calling("lookup_table"), images(dtype="float32"), saying="must hold integers")
    assert_refused(calling("lookup_table", keys=[65536], values=[1.0]), images(), saying="one is 65536")
    assert_refused(calling("lookup_table", keys=[1, 2], values=[1.0]), images(), saying="equally long")
