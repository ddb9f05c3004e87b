import importlib
from unittest import mock

import numpy as np
import pytest
from support.pipelines import Data, run, run_dali
from support.programs import run_python

from stoker import types
from stoker.errors import StokerError
from stoker.plugin.numba import NumbaFunction, _gpu, experimental
from stoker.plugin.numba.fn.experimental import numba_function

pytest.importorskip("numba")
IMAGES = [np.arange(h * w, dtype=np.uint8).reshape(h, w) for h, w in [(2, 3), (4, 1), (0, 2), (5, 5)]]
PLAIN = {"in_types": [types.UINT8], "out_types": [types.UINT8], "ins_ndim": [2], "outs_ndim": [2]}


def swap_extents(outs, ins):
    for sample in range(len(outs[0])):
        outs[0][sample][0], outs[0][sample][1] = ins[0][sample][1], ins[0][sample][0]
        outs[1][sample][0] = 1


def transpose(out, total, image, gain):
    total[0] = image.sum()
    for y in range(image.shape[0]):
        for x in range(image.shape[1]):
            out[x, y] = image[y, x] * gain[0]


def transpose_all(outs, totals, images, gains):
    for n in range(len(images)):
        totals[n][0] = images[n].sum()
        for y, x in np.ndindex(images[n].shape):
            outs[n][x, y] = images[n][y, x] * gains[n][0]


@pytest.mark.parametrize(
    ("package", "run_fn"), [("stoker", transpose), ("stoker", transpose_all), ("nvidia.dali", transpose)]
)
def test_both_modes_give_what_dali_gives(run_fn, package):
    pytest.importorskip(package)
    function = importlib.import_module(f"{package}.plugin.numba.fn").numba_function

    def graph(api, image, gain):
        kinds = {"in_types": [api.types.UINT8, api.types.FLOAT], "out_types": [api.types.FLOAT, api.types.INT64]}
        options = {"ins_ndim": [2, 1], "outs_ndim": [2, 1], "batch_processing": run_fn is transpose_all}
        return tuple(function(image, gain, run_fn=run_fn, setup_fn=swap_extents, **kinds, **options))

    gains = np.float32([[1], [2], [3], [0.5]])
    turned, totals = (run if package == "stoker" else run_dali)(graph, Data(IMAGES, "HW"), gains)
    for found, image, gain in zip(turned.samples, IMAGES, gains, strict=True):
        np.testing.assert_array_equal(found, image.T * gain, strict=True)
    assert np.ravel(totals.samples).tolist() == [image.sum() for image in IMAGES] and turned.layout == ""


def invert_in_place(out, image):
    if image.size == 25:
        raise ValueError("too large")
    for at in np.ndindex(image.shape):
        out[at] = image[at] = 255 - image[at]


def test_the_class_keeps_shapes_protects_inputs_and_reports_errors():
    assert experimental.NumbaFunction is NumbaFunction
    invert = NumbaFunction(invert_in_place, [types.UINT8], [types.UINT8], [2], [2])
    inverted, kept = run(lambda api, image: (invert(image), image), IMAGES[:3])
    assert all(map(np.array_equal, kept.samples, IMAGES)) and IMAGES[0][0, 0] == 0
    assert all(np.array_equal(a, 255 - b) for a, b in zip(inverted.samples, IMAGES, strict=False))
    with pytest.raises(StokerError, match="sample 3: too large"):
        run(lambda api, image: invert(image), IMAGES)


def test_scalars():
    def double(out, value):
        out[()] = 2 * value[()]

    options = PLAIN | {"ins_ndim": 0, "outs_ndim": 0}
    assert run(lambda api, x: numba_function(x, run_fn=double, **options), np.uint8([1, 4]))[0].samples == [2, 8]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"in_types": [types.INT8]}, "input 0 is uint8, but 'in_types' says int8"),
        ({"ins_ndim": [3], "outs_ndim": [3]}, "'ins_ndim' says 3"),
        ({"outs_ndim": [1]}, "without 'setup_fn'"),
        ({"outs_ndim": [2, 2]}, "equally long"),
        ({"run_fn": lambda out, image: open(image)}, "cannot compile 'run_fn'"),  # noqa: SIM115
        ({"device": "gpu"}, "needs 'blocks'"),
        ({"blocks": [1, 1]}, "3 values"),
    ],
)
def test_mistakes_are_explained(changes, message):
    with pytest.raises(StokerError, match=message):
        run(lambda api, image: numba_function(image, **PLAIN | {"run_fn": invert_in_place} | changes), IMAGES)


KERNEL = """
import numpy as np
vars(np).setdefault("row_stack", lambda arrays: np.vstack(arrays))  # numba-cuda 0.30 needs it, and NumPy 2.5 lacks it
from numba import cuda
from stoker import fn, pipeline_def, types
from stoker.plugin.numba.fn import numba_function

def invert(out, image):
    x, y = cuda.grid(2)
    step_x, step_y = cuda.gridsize(2)
    for row in range(y, image.shape[0], step_y):
        for column in range(x, image.shape[1], step_x):
            out[row, column] = 255 - image[row, column]

images = [np.arange(h * w, dtype=np.uint8).reshape(h, w) for h, w in [(9, 7), (1, 3)]]

@pipeline_def(batch_size=2, num_threads=1, device_id=0)
def pipeline():
    return numba_function(
        fn.external_source(lambda: images).gpu(), run_fn=invert, in_types=[types.UINT8], out_types=[types.UINT8],
        ins_ndim=[2], outs_ndim=[2], device="gpu", blocks=[2, 1, 1], threads_per_block=[2, 2, 1],
    )

pipe = pipeline()
print(all(np.array_equal(a, 255 - b) for _ in range(4) for a, b in zip(pipe.run()[0].as_cpu(), images)))
"""


@pytest.mark.gpu
def test_a_kernel_on_the_gpu():
    assert run_python("-c", KERNEL).stdout == "True\n"


@pytest.mark.parametrize(
    ("message", "expected"),
    [("module 'numpy' has no attribute 'row_stack'", "use numpy<2.5"), ("the kernel's own fault", "^the kernel's own")],
)
def test_only_a_numpy_that_numba_cuda_cannot_use_gets_that_remedy(monkeypatch, message, expected):
    monkeypatch.setattr("numba.cuda.is_available", lambda: True)
    monkeypatch.setattr(_gpu, "_kernel", mock.Mock(side_effect=AttributeError(message)))
    with pytest.raises((RuntimeError, AttributeError), match=expected):
        _gpu.launch(mock.MagicMock(), invert_in_place, [], (1,), (1,))


def test_a_kernel_with_no_gpu():
    assert run_python("-c", KERNEL, CUDA_VISIBLE_DEVICES="", STOKER_REQUIRE_GPU="0").stdout == "True\n"
