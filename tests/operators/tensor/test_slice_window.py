import numpy as np
import pytest
from support.check import EXACT, check_operator
from support.image_files import save
from support.samples import assert_refused, calling, floats, ints

SLICE = "decoders.image_slice"
FILE = save(np.dstack([*np.mgrid[:30, :50], np.zeros((30, 50))]).astype(np.uint8), "BMP")


def windows(graph, *inputs):
    """Each slice's (left, top, width, height), read from pixels that hold their own coordinates."""
    files = [FILE] * (len(inputs[0]) if inputs else 1)
    (output,) = check_operator(graph, files, *inputs, dali=EXACT, empty=False)
    return [(*sample[0, 0, 1::-1].tolist(), *sample.shape[1::-1]) for sample in output.samples]


@pytest.mark.parametrize(
    ("arguments", "window"),
    [
        ({"start": [1, 2], "end": [5, 9]}, (1, 2, 4, 7)),
        ({"start": [1, 2]}, (1, 2, 49, 28)),
        ({"rel_shape": [0.5, 0.1]}, (0, 0, 25, 3)),
        ({"rel_start": [0.03, 0.25], "rel_end": [0.56, 0.95]}, (2, 8, 26, 21)),
        ({"start": [1, 2], "shape": [5, 9], "axis_names": "HW"}, (2, 1, 9, 5)),
        ({"start": [1, 2], "shape": [5, 9], "axes": [-2, -1]}, (2, 1, 9, 5)),
        ({"start": 3, "end": 8, "axes": 0}, (0, 3, 50, 5)),
    ],
    ids=str,
)
def test_named_arguments(arguments, window):
    assert windows(calling(SLICE, **arguments)) == [window]


@pytest.mark.parametrize("stop", ["end", "rel_end", "shape", "rel_shape"])
@pytest.mark.parametrize("start", ["start", "rel_start"])
def test_halves_round_as_in_dali(start, stop):
    def values(name, low):
        shares = np.random.default_rng(low).integers(low, low + 25, (12, 2))
        return floats(*shares / 100) if name.startswith("rel_") else ints(*shares * 3 // 10)

    assert len(set(windows(calling(SLICE, start, stop), values(start, 0), values(stop, 45)))) > 6


@pytest.mark.parametrize(
    ("arguments", "anchor", "shape"),
    [
        ({}, floats([0.1, 0.2]), floats([0.5, 0.3])),
        ({}, ints([5, 6]), ints([25, 9])),
        ({"normalized_anchor": False}, floats([4.5, 6.2]), floats([0.51, 0.3])),
        ({"normalized_shape": False}, floats([0.1, 0.2]), floats([25, 8.5])),
    ],
)
def test_inputs(arguments, anchor, shape):
    assert windows(calling(SLICE, **arguments), anchor, shape) == [(5, 6, 25, 9)]


def test_samples_may_slice_different_axes():
    axes, starts, shapes = ints([0, 1], [1], [0]), ints([1, 2], [3], [4]), ints([5, 6], [7], [8])
    expected = [(2, 1, 6, 5), (3, 0, 7, 30), (0, 4, 50, 8)]
    assert windows(calling(SLICE, "axes", "start", "shape"), axes, starts, shapes) == expected
    assert windows(calling(SLICE, "axes"), starts, shapes, axes) == expected


@pytest.mark.parametrize(
    ("arguments", "inputs", "message"),
    [
        ({"start": [5, 5], "end": [4, 9]}, (), "cannot end before it starts"),
        ({"start": [-1, 0]}, (), "out of bounds"),
        ({"rel_end": [np.nan, 1]}, (), "must be finite"),
        ({"end": 4, "shape": 4}, (), "'end' and 'shape' cannot be used together"),
        ({"end": [1, 2, 3]}, (), "'end' must have 2 values"),
        ({"axes": [0, 2]}, (), "'axes' must be whole numbers from -2 to 1"),
        ({"axes": [0, -2]}, (), "only once"),
        ({"axis_names": "WC"}, (), "only the axes 'HW'"),
        ({}, (ints([1, 2]),), "either as two inputs"),
        ({"start": 1}, (ints([1, 2]), ints([1, 2])), "either as two inputs"),
        ({}, (ints([1, 2]), ints([1, 2, 3])), "the shape must have as many values.*sample 0 has 3"),
    ],
)
def test_bad_arguments(arguments, inputs, message):
    assert_refused(calling(SLICE, **arguments), [FILE], *inputs, saying=message)
