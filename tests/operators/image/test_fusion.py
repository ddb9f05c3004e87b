"""Chains of operators that share a pass give the bytes that separate passes do."""

import itertools

import pytest
from support.check import assert_close, check_operator
from support.image_files import ordinary_files
from support.pipelines import environment, run
from support.samples import calling, images

from stoker import types

FILES = [ordinary_files()[name] for name in ("jpeg_420.jpg", "jpeg_exif_7.jpg", "png_rgb.png")]
NORMALIZE = "crop_mirror_normalize"
STEPS = {
    "crop": calling("crop", crop=[6, 7], crop_pos_x=0.8, crop_pos_y=0.2, out_of_bounds_policy="trim_to_shape"),
    "pad": calling("crop", crop=[8, 9], out_of_bounds_policy="pad", fill_values=3),
    "resize": calling("resize", size=[10, -11]),
    "nearest": calling("resize", resize_shorter=13, interp_type=types.INTERP_NN),
    "flip": calling("flip", vertical=1),
    "planes": calling(NORMALIZE, mean=99.3, std=0.9, mirror=1, pad_output=True),
    "halves": calling(NORMALIZE, mean=3.3, std=1.7, dtype=types.FLOAT16, output_layout="HWC"),
    "bytes": calling(NORMALIZE, scale=1.3, shift=-9, dtype=types.UINT8, output_layout="HWC"),
    "int8": calling("cast", dtype=types.INT8),
    "uint8": calling("cast", dtype=types.UINT8),
    "float": calling("cast", dtype=types.FLOAT),
}


def chain(api, node, names):
    for name in names:
        node = STEPS[name](api, node)
    return node


def assert_fusion_changes_nothing(chains, device):
    def graph(api, files):
        return tuple(chain(api, calling("decoders.image_crop", crop=[15, 18])(api, files), names) for names in chains)

    # Merging the chains' common beginnings would keep them from being fused.
    with environment(DALI_ENABLE_CSE=0):
        fused = run(graph, FILES[: 3 if device == "cpu" else 1], device=device)
    with environment(DALI_OPTIMIZE_GRAPH=0):
        unfused = run(graph, FILES[: 3 if device == "cpu" else 1])
    for names, found, expected in zip(chains, fused, unfused, strict=True):
        assert_close([found], [expected], what=str(names))


@pytest.mark.parametrize("first", STEPS)
def test_every_three_steps(first):
    assert_fusion_changes_nothing([(first, *rest) for rest in itertools.product(STEPS, repeat=2)], "cpu")


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_the_usual_steps_in_every_order(device):
    chains = list(itertools.permutations(("crop", "resize", "flip", "planes", "int8")))
    assert_fusion_changes_nothing(chains if device == "cpu" else chains[::5], device)


@pytest.mark.parametrize("channels", [1, 2, 4])
def test_a_chain_on_stored_images(channels):
    names = ("crop", "resize", "flip", "crop", "planes", "flip", "uint8")
    check_operator(lambda api, data: chain(api, data, names), images(channels=channels), dali=None)


def test_the_training_job():
    def graph(api, files):
        pictures = api.fn.resize(api.fn.decoders.image_random_crop(files, device=api.decoder_device), size=[16, 16])
        return api.fn.crop_mirror_normalize(
            pictures, mirror=api.fn.random.coin_flip(), dtype=types.FLOAT16, mean=[124, 116, 104], std=[58, 57, 57]
        )

    (output,) = check_operator(graph, FILES, dali=None, empty=False)
    assert (output.layout, output.samples[0].shape) == ("CHW", (3, 16, 16))
