import collections

import numpy as np
import pytest
from support.check import EXACT, assert_close, check_operator
from support.pipelines import Data, run
from support.samples import assert_refused, calling, images, ints, noise

from stoker.types import DALIDataType


@pytest.mark.parametrize(
    ("arguments", "reference"),
    [
        ({"dtype": DALIDataType.UINT8}, lambda x: x.view("u1")),
        ({"dtype": DALIDataType.FLOAT}, lambda x: x.view("f4")),
        ({"dtype": DALIDataType.INT64, "shape": [-1]}, lambda x: x.view("i8").ravel()),
        ({"dtype": DALIDataType.INT32, "rel_shape": [1, 1, 0.5], "layout": "abc"}, lambda x: x.view("i4")),
        ({"shape": [-1, 2]}, lambda x: x.reshape(-1, 2)),
    ],
)
def test_reinterpret(arguments, reference):
    check_operator(calling("reinterpret", **arguments), images(dtype="i2", channels=4), reference=reference, dali=EXACT)


def test_reinterpret_aligns_what_it_must():
    def graph(api, x):
        return api.fn.reinterpret(api.fn.slice(x, start=1, axes=0), dtype=api.types.INT32) // 2

    samples = [noise(9) // 2, noise(5) // 2]
    check_operator(graph, samples, reference=lambda x: x[1:].view("i4") // 2, dali=EXACT, empty=False)
    assert_refused(calling("reinterpret", dtype=DALIDataType.INT16), images(), saying="a multiple of 2")


def test_element_extract():
    graph = calling("element_extract", element_map=[1, 0, 1])
    check_operator(graph, images("FHWC", "i2"), reference=lambda x: (x[1], x[0], x[1]), dali=EXACT)
    assert_refused(calling("element_extract", element_map=2), images("FHWC"), saying="at least 3 frames")
    assert_refused(graph, images(), saying="must hold sequences")


def test_sequence_rearrange():
    data, orders = images("FHWC"), ints([1, 0, 0, 1], [2], [0, 1])
    data.samples[0] = noise((2, 200, 201, 3))
    check_operator(calling("sequence_rearrange", "new_order"), data, orders, reference=lambda x, o: x[o], dali=EXACT)
    graph = calling("sequence_rearrange", new_order=[1, 1, 0])
    check_operator(graph, images("FCHW", "f4"), reference=lambda x: x[[1, 1, 0]], dali=EXACT)
    assert_refused(calling("sequence_rearrange", new_order=2), data, saying="frame 2, but sample 0 has 2 frames")


def test_permute_batch():
    def graph(api, x, indices):
        return api.fn.permute_batch(x, indices=indices), api.fn.permute_batch(x + 0, indices=[1, 2, 0])

    data = images(dtype="i4")
    data.samples[2] = data.samples[2][:0]
    found = check_operator(graph, data, ints(2, 2, 0), dali=EXACT, alone=False, empty=False)
    assert_close(found, [Data([data.samples[i] for i in order], "HWC") for order in ([2, 2, 0], [1, 2, 0])])
    assert_refused(calling("permute_batch", indices=[0, 1, 3]), data, saying="from 0 to 2")
    assert_refused(calling("permute_batch", indices=[0]), data, saying="each of the 3 samples")


def test_batch_permutation_reorders_a_batch():
    def graph(api, x):
        order = api.fn.batch_permutation(no_fixed_points=True)
        return api.fn.permute_batch(x, indices=order), order

    data = images()
    found, order = check_operator(graph, data, dali=None, alone=False, empty=False)
    assert_close([found], [Data([data.samples[i] for i in order.samples], "HWC")])
    check_operator(graph, Data(data.samples[:2], "HWC"), dali=EXACT, alone=False, empty=False)  # two can only swap


@pytest.mark.parametrize(
    ("repeats", "moves_all", "size", "kinds"),
    [(False, False, 3, 6), (False, True, 4, 9), (True, False, 2, 4), (True, True, 3, 8), (False, True, 1, 1)],
)
def test_every_allowed_permutation_is_equally_likely(repeats, moves_all, size, kinds):
    graph = calling("batch_permutation", allow_repetitions=repeats, no_fixed_points=moves_all)
    (output,) = run(graph, batch_size=size, batches=kinds * 50)
    orders = np.reshape(output.samples, (-1, size))
    assert orders.dtype == np.int32 and orders.min() == 0 and orders.max() == size - 1
    assert repeats or (np.sort(orders) == np.arange(size)).all()
    assert not (moves_all and size > 1 and (orders == np.arange(size)).any())
    counts = collections.Counter(map(tuple, orders))
    assert len(counts) == kinds and all(25 < count < 75 for count in counts.values())


@pytest.mark.parametrize("channels", [1, 3])
def test_dump_image(channels, tmp_path, monkeypatch):
    from PIL import Image

    monkeypatch.chdir(tmp_path)
    data, graph = images(channels=channels), calling("dump_image", suffix="seen")
    check_operator(graph, data, reference=lambda x: x, dali=EXACT)
    run(lambda api, x: graph(api, x.gpu()), data)
    for index, sample in enumerate(data.samples):
        np.testing.assert_array_equal(np.atleast_3d(Image.open(f"{index}-seen-0.ppm")), sample)
    assert not list(tmp_path.glob(".*"))
    with pytest.raises(ValueError, match="part of a file's name"):
        run(calling("dump_image", suffix="/../x"), data)
