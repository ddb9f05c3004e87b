"""Values that would silently give a wrong result: fractions, fills that the type cannot hold, boxes and matrices."""

import numpy as np
import pytest
from support.check import check_operator
from support.pipelines import Data, run
from support.samples import assert_refused, calling, floats, images, noise

import stoker.dynamic as ndd
from stoker import fn, ops, types

SWITCHES = [
    ("flip", "horizontal", {}),
    ("flip", "vertical", {}),
    ("crop_mirror_normalize", "mirror", {}),
    ("resize_crop_mirror", "mirror", {"size": 4}),
    ("water", "mask", {}),
    ("bb_flip", "horizontal", {}),
    ("coord_flip", "flip_x", {}),
]


@pytest.mark.parametrize(("name", "switch", "others"), SWITCHES)
@pytest.mark.parametrize("chance", [0.5, np.float32(0.5), np.array(0.5), [0.5], 1.5])
def test_a_chance_for_a_switch_is_refused(name, switch, others, chance):
    data = noise((4, 4, 3))
    for front_end in (fn, ndd):
        with pytest.raises(TypeError, match=rf"{switch}=fn\.random\.coin_flip"):
            getattr(front_end, name)(data, **others, **{switch: chance})


@pytest.mark.parametrize(("name", "switch", "others"), SWITCHES[:5])
def test_so_is_one_for_each_sample(name, switch, others):
    assert_refused(calling(name, switch, **others), images(), floats(1, 0.5, 0), saying="sample 1 has 0.5.*coin_flip")


def test_whole_floats_are_switches():
    graph = calling("flip", "vertical", horizontal=1.0)
    check_operator(graph, images(), floats(1, 1, 1), reference=lambda image, _: image[::-1, ::-1], dali=None)


@pytest.mark.parametrize(
    ("operator", "arguments"),
    [
        (ops.Slice, {"start": [0.25, 0.25]}),
        (ops.JpegCompressionDistortion, {"quality": 0.9}),
        (ops.Cat, {"axis": 1.5}),
        (ops.Constant, {"idata": [2.5]}),
        (ops.Rotate, {"angle": 1, "keep_size": 0.5}),
        (ops.random.Uniform, {"seed": 0.3}),
    ],
)
def test_fractions_that_cutting_would_lose_are_refused(operator, arguments):
    with pytest.raises(TypeError, match=r"must be .*\. It is"):
        operator(**arguments)


def test_shares_and_shapes_for_a_window_are_refused():
    assert_refused(calling("crop", crop=[0.5, 0.5]), images(), saying="not a share")
    assert_refused(calling("crop", crop=[6, 6, 3]), images(), saying="without the channels")
    assert_refused(calling("erase", anchor=[0.1, 0.1], shape=[0.5, 0.5]), images(), saying="normalized_shape=True")


FILLERS = {
    "pad": lambda fill: calling("pad", axes=[0], shape=[20], fill_value=fill),
    "slice": lambda fill: calling("slice", end=[20], axes=[0], out_of_bounds_policy="pad", fill_values=fill),
    "crop": lambda fill: calling("crop", crop_h=20, crop_pos_y=0.0, out_of_bounds_policy="pad", fill_values=fill),
    "erase": lambda fill: calling("erase", anchor=[3], shape=[30], axes=[0], fill_value=fill),
    "warp_affine": lambda fill: calling("warp_affine", matrix=[1, 0, 0, 0, 1, 5], fill_value=fill),
    "full_like": lambda fill: lambda api, data: api.fn.full_like(data, np.float64([fill])),
}


@pytest.mark.parametrize("name", FILLERS)
@pytest.mark.parametrize(("dtype", "fill"), [("uint8", -1), ("uint8", 256), ("int16", np.nan), ("int32", 2**32)])
@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_a_fill_that_the_type_cannot_hold_is_refused(name, dtype, fill, device):
    def graph(api, data):
        return FILLERS[name](fill)(api, data.gpu() if device == "gpu" else data)

    with pytest.raises(ValueError, match=rf"fn\.{name} .*but {dtype} holds whole numbers from .*fn\.cast"):
        run(graph, images(dtype=dtype), device=device)


def test_other_fills_that_cannot_be_held():
    assert_refused(FILLERS["pad"](0.5), images(), saying="'fill_value' is 0.5")
    assert_refused(FILLERS["pad"](2**31), images(dtype="int32"), saying="int32 holds")
    assert_refused(FILLERS["pad"](-1e9), images(dtype="float16"), saying="float16 holds no number that large")
    assert_refused(FILLERS["warp_affine"](2**31 - 1), images(dtype="int32"), saying="fills in float32")
    assert_refused(calling("pad", "fill_value"), images(), floats(0, -1, 0), saying="'fill_value' is -1")
    assert_refused(calling("one_hot", num_classes=2, off_value=-1, dtype=types.UINT8), images(), saying="'off_value'")
    assert_refused(calling("lookup_table", default_value=-1, dtype=types.UINT8), images(), saying="'default_value'")
    normalized = calling(
        "crop_mirror_normalize", crop=[20, 20], out_of_bounds_policy="pad", fill_values=200, dtype=types.INT8
    )
    assert_refused(normalized, images(), saying="int8 holds")


@pytest.mark.parametrize("name", ["pad", "slice", "crop", "erase"])
@pytest.mark.parametrize(
    ("dtype", "fill"),
    [
        ("uint8", 255),
        ("int8", -128),
        ("int32", 123456789),
        ("uint32", 2**32 - 1),
        ("int64", -(2**40) - 1),
        ("int64", 2**63 - 1),
        ("float16", -np.inf),
        ("float64", 0.1),
    ],
)
def test_a_fill_that_the_type_holds_is_exact(name, dtype, fill):
    (found,) = check_operator(FILLERS[name](fill), Data(images(dtype=dtype).samples[:1], "HWC"), dali=None, empty=False)
    assert (found.samples[0][-1] == np.array(fill, dtype)).all()
    np.testing.assert_array_equal(found.samples[0][:3], images(dtype=dtype).samples[0][:3])


@pytest.mark.parametrize("device", ["cpu", "gpu"])
@pytest.mark.parametrize("graph", [calling("bb_flip"), calling("bbox_paste", ratio=2.0)])
def test_boxes_in_pixels_are_refused(graph, device):
    def placed(api, boxes):
        return graph(api, boxes.gpu() if device == "gpu" else boxes)

    outside = np.float32([[-0.5, 0, 2.5, 1]])
    run(placed, [outside], device=device)
    with pytest.raises(ValueError, match=r"fractions of the image, but sample 1 .*ratio=True"):
        run(placed, [outside, np.float32([[10, 20, 30, 40]])], device=device)


@pytest.mark.parametrize(("entry", "saying"), [(np.nan, "be finite"), (0, "have an inverse")])
def test_a_matrix_on_the_gpu_is_checked(entry, saying):
    def graph(api, data, matrices):
        return fn.warp_affine(data.gpu(), matrices.gpu(), inverse_map=False)

    with pytest.raises(ValueError, match=f"must {saying}, but sample 0"):
        run(graph, images(), floats(*[np.full((2, 3), entry)] * 3), device="gpu")
