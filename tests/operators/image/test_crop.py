import inspect

import numpy as np
import pytest
from support.check import DALI, EXACT, ROUNDING, check_operator
from support.pipelines import Data, run
from support.samples import LAYOUTS, assert_refused, calling, floats, images, ints, noise

import stoker.dynamic as ndd
from stoker import types

NORMALIZE = "crop_mirror_normalize"


def corner(sample, layout, **extents):
    return sample[tuple(slice(extents.get(letter)) for letter in layout)]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_crop_takes_frames_as_depth_where_there_is_none(layout):
    graph = calling("crop", crop=[2, 5, 6] if len(layout) > 3 else [5, 6], crop_pos_x=0, crop_pos_y=0, crop_pos_z=0)
    extents = {"D" if "D" in layout else "F": 2, "H": 5, "W": 6}
    check_operator(
        graph,
        images(layout),
        reference=lambda sample: corner(sample, layout, **extents),
        dali=EXACT if len(layout) < 5 else None,
        empty="out of bounds for sample 3",
    )


def test_frames_are_cropped_by_sample():
    (output,) = check_operator(calling("crop", "crop"), images("FCHW"), floats(*[[1, 5, 6]] * 3), empty=False)
    assert {sample.shape for sample in output.samples} == {(1, 3, 5, 6)}


@pytest.mark.parametrize(
    ("dtype", "output", "channels", "dali"),
    [
        ("uint8", "float16", 1, EXACT),
        ("uint8", "int32", 5, None),
        ("int64", "int64", 2, EXACT),
        ("float32", "uint8", 4, DALI),  # it truncates here, though it rounds in fn.cast
    ],
)
def test_crop_converts(dtype, output, channels, dali):
    def reference(sample):
        return (np.rint(sample) if dtype == "float32" else sample)[:4, :4].astype(output)

    graph = calling("crop", crop=[4, 4], crop_pos_x=0, crop_pos_y=0, dtype=types.to_dali_type(output))
    check_operator(graph, images("HWC", dtype, channels), reference=reference, dali=dali, empty=False)


@pytest.mark.parametrize("layout", ["HWC", "CHW"])
@pytest.mark.parametrize("policy", ["pad", "constant"])
def test_padding(layout, policy):
    def reference(sample):
        sample = sample if layout == "HWC" else sample.transpose(1, 2, 0)
        padded = np.tile(np.uint8([7, 8, 9]), (20, 20, 1))
        padded[20 - len(sample) :, : sample.shape[1]] = sample
        return padded if layout == "HWC" else padded.transpose(2, 0, 1)

    place = {"crop": [20, 20], "crop_pos_x": 0, "crop_pos_y": 1}
    graph = calling("crop", out_of_bounds_policy=policy, fill_values=[7, 8, 9], **place)
    check_operator(graph, images(layout), reference=reference, dali=EXACT, empty=False)


@pytest.mark.parametrize("layout", ["HWC", "FCHW"])
@pytest.mark.parametrize("policy", ["edge", "reflect", "reflect_101", "wrap"])
def test_crop_has_the_borders_of_slice(layout, policy):
    graph = calling("crop", crop=[50, 12], crop_pos_y=0.3, out_of_bounds_policy=policy)
    check_operator(graph, images(layout), dali=EXACT, empty="not empty")


@pytest.mark.parametrize(
    ("name", "arguments", "unused"),
    [
        ("crop", {"crop": [1, 1], "fill_values": 9}, "fill_values"),
        ("crop_mirror_normalize", {"fill_values": [0, 9, 0], "out_of_bounds_policy": "trim_to_shape"}, "fill_values"),
        ("slice", {"end": [1, 1], "fill_values": 9, "out_of_bounds_policy": "wrap"}, "fill_values"),
        ("resize", {"size": [2, 2], "roi_relative": True}, "roi_relative"),
    ],
)
def test_an_argument_that_can_have_no_effect_is_named(name, arguments, unused):
    with pytest.warns(UserWarning, match=f"'{unused}' has no effect"):
        run(calling(name, **arguments), images())


def test_trimming():
    graph = calling("crop", crop=[10, 10], crop_pos_x=0, crop_pos_y=0, out_of_bounds_policy="trim_to_shape")
    check_operator(graph, images(), reference=lambda sample: sample[:10, :10], dali=EXACT)


@pytest.mark.parametrize("channels", [1, 2, 3, 4, 5])
@pytest.mark.parametrize("layout", ["HWC", "CHW"])
def test_normalize_by_sample(layout, channels):
    def reference(sample, mean, std, mirror):
        values = 2 * (sample[:, :: -1 if mirror else 1] - mean) / std + 3
        return values if layout == "HWC" else values.transpose(2, 0, 1)

    graph = calling(NORMALIZE, "mean", "std", "mirror", scale=2, shift=3, output_layout=layout)
    means, deviations = (list(noise((3, channels), "float32", seed) + 1) for seed in (1, 2))
    inputs = images(channels=channels), means, deviations, ints(0, 1, 2)
    check_operator(graph, *inputs, reference=reference, tolerance=ROUNDING)


@pytest.mark.parametrize(
    ("dtype", "output"),
    [
        *(("uint8", output) for output in ("FLOAT16", "INT8", "UINT8")),
        *((dtype, "FLOAT") for dtype in ("int16", "uint16", "int32", "float16")),
        ("float32", "INT8"),
    ],
)
def test_normalize_types(dtype, output):
    graph = calling(NORMALIZE, mean=[100, 110, 120], std=0.7, mirror=1, dtype=getattr(types, output))
    check_operator(graph, images("HWC", dtype))


@pytest.mark.parametrize("fill", [[1, 2, 3, 4], [1, 2, 3]])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_normalize_pads_and_transposes_any_layout(layout, fill):
    padding = {"out_of_bounds_policy": "pad", "fill_values": fill, "pad_output": True}
    graph = calling(NORMALIZE, crop=[10, 11], mirror=1, mean=[9, 8, 7], output_layout=layout[::-1], **padding)
    check_operator(graph, images(layout), empty=False)


@pytest.mark.parametrize(
    ("channels", "arguments", "padded", "fill"),
    [
        (3, {"fill_values": 7}, 4, 0),
        (3, {"fill_values": 7, "out_of_bounds_policy": "pad"}, 4, 7),
        (3, {"mean": [0, 0, 0, 9], "std": [1, 1, 1, 5]}, 4, 0),
        (5, {"fill_values": [], "out_of_bounds_policy": "pad"}, 8, 0),
        (2, {}, 2, 0),
    ],
)
@pytest.mark.filterwarnings("ignore:.fill_values. has no effect")
def test_added_channels(channels, arguments, padded, fill):
    def reference(sample):
        return np.pad(sample.astype(np.float32), ((0, 0), (0, 0), (0, padded - channels)), constant_values=fill)

    graph = calling(NORMALIZE, pad_output=True, output_layout="HWC", **arguments)
    check_operator(graph, images(channels=channels), reference=reference)


def test_a_fill_for_each_input_channel_leaves_added_channels_zero():
    # DALI takes such a fill only beside a mean or deviation that changes the values.
    padding = {"out_of_bounds_policy": "pad", "fill_values": [7, 8, 9], "pad_output": True}
    graph = calling(NORMALIZE, mean=[1, 1, 1], output_layout="HWC", **padding)
    check_operator(graph, images(), reference=lambda x: np.pad(x.astype(np.float32) - 1, ((0, 0), (0, 0), (0, 1))))


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_samples_may_differ_in_channels(dtype):
    samples = [noise((3, 4, channels), dtype) for channels in (3, 1, 4, 2)]
    check_operator(calling(NORMALIZE, mean=5, pad_output=True), Data(samples, "HWC"), dali=DALI)


@pytest.mark.parametrize(("layout", "expected"), [("FHWC", "FCHW"), ("DHWC", "CDHW"), ("HW", "HW")])
def test_the_default_layout_has_channels_first(layout, expected):
    def reference(sample):
        return sample.transpose([layout.index(letter) for letter in expected]).astype(np.float32)

    assert check_operator(calling(NORMALIZE), images(layout), reference=reference, dali=None)[0].layout == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"crop": [8, 8]}, r"out of bounds for sample 2, whose size is \[7, 17\].*out_of_bounds_policy"),
        ({"mean": [1, 2]}, "'mean' has 2 values.*sample 0 has 3"),
        ({"std": []}, "'std' has 0 values"),
        ({"std": [1, 0, 1]}, "'std' cannot be zero"),
        ({"crop": [20, 20], "out_of_bounds_policy": "pad", "fill_values": [1, 2]}, "'fill_values' has 2 values"),
        ({"out_of_bounds_policy": "wrap"}, "must be one of 'error'"),
        ({"output_layout": "FCHW"}, "not an order of the input's 'HWC'"),
        ({"dtype": types.INT32}, "'dtype' must be one of"),
        ({"mirorr": 1}, "Did you mean 'mirror'"),
    ],
)
def test_bad_arguments(arguments, message):
    assert_refused(calling(NORMALIZE, **arguments), images(), saying=message)


def test_an_error_in_a_fused_pass_names_the_line_of_its_operator():
    def graph(api, data):
        cropped = api.fn.crop(api.fn.flip(data), crop=[99, 99])
        return api.fn.flip(cropped)

    line = inspect.getsourcelines(graph)[1] + 1
    with pytest.raises(ValueError, match=rf"^fn\.crop \(test_crop\.py:{line}\)"):
        run(graph, images())


def test_normalizing_a_batch_of_no_samples():
    none = ndd.as_batch(np.zeros((0, 5, 5, 3), np.uint8), layout="HWC")
    assert ndd.crop_mirror_normalize(none, mean=[1, 2, 3], std=2.0).shape == []
