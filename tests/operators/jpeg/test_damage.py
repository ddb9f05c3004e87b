"""Both devices give the same verdict on a damaged JPEG, and the same pixels if they give any."""

import numpy as np
import pytest
from support import jpegs
from support.check import assert_close
from support.pipelines import environment, run

from stoker import _native
from stoker.errors import SampleError

pytestmark = pytest.mark.skipif(not _native.HAS_LIBJPEG, reason="built without libjpeg-turbo")
on_both_devices = pytest.mark.parametrize("device", ["cpu", "gpu"])
PIXELS = jpegs.picture(120, 150)


def whole(api, files):
    return api.fn.decoders.image(files, device=api.decoder_device)


def top_left_corner(api, files):
    return api.fn.decoders.image_slice(files, rel_end=[0.4, 0.4], device=api.decoder_device)


def bottom_right_corner(api, files):
    return api.fn.decoders.image_slice(files, rel_start=[0.6, 0.6], rel_end=[1.0, 1.0], device=api.decoder_device)


def outcomes(graph, files, device):
    """The cause for each file that fails, and the images of the rest."""
    remaining, causes = dict(enumerate(files)), {}
    while True:
        try:
            return causes, run(graph, list(remaining.values()), device=device)
        except SampleError as error:
            numbers = list(remaining)
            causes |= {numbers[failure.sample]: failure.cause for failure in error.failures}
            remaining = {number: data for number, data in remaining.items() if number not in causes}


@pytest.mark.parametrize("graph", [whole, top_left_corner])
@pytest.mark.parametrize(
    "data",
    [
        jpegs.encode(PIXELS[:50, :60], subsampling="4:2:0", optimize=True),
        jpegs.encode(PIXELS[:50, :60], subsampling="4:4:4", restart_marker_blocks=4),
        jpegs.encode(PIXELS[:50, :60, 0], quality=20),
        jpegs.encode(PIXELS, quality=100, subsampling="4:4:4"),
    ],
    ids=["subsampled", "restarts", "gray", "two chunks"],
)
def test_the_devices_agree(data, graph):
    files = [data, *jpegs.damaged_copies(data, 35 if len(data) > 30_000 else 140, seed=len(data))]
    with environment(STOKER_MAX_IMAGE_PIXELS=1 << 18):
        (causes, images), (gpu_causes, gpu_images) = (outcomes(graph, files, device) for device in ("cpu", "gpu"))
        with environment(STOKER_INSTRUCTION_SET="portable"):  # libjpeg-turbo alone
            reference_causes, reference_images = outcomes(graph, files, "cpu")
    if graph is whole:  # for a crop, libjpeg-turbo may look a little further
        assert causes == reference_causes
        assert_close(images, reference_images)
    assert gpu_causes == causes
    assert_close(gpu_images, images)
    assert 0 not in causes
    assert len(causes) >= len(files) // 7


@on_both_devices
@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_truncation_is_noticed_whatever_the_crop(device, options):
    data = jpegs.encode(PIXELS, **options)
    cuts = [data[:end] for end in (*range(700, len(data) - 4, 211), len(data) - 4, data.rindex(b"\xff\xda"))]
    zero_filled = data[: len(data) // 2].ljust(len(data), b"\0")
    causes, _ = outcomes(top_left_corner, [data, *cuts, zero_filled], device)
    assert sorted(causes) == list(range(1, len(cuts) + 2))
    assert all("truncated" in cause for number, cause in causes.items() if number <= len(cuts))


@on_both_devices
@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_harmless_oddities_decode(device, options):
    data = jpegs.encode(PIXELS, **options)
    files = [data[:-2], data[:-2] + b"\xff\xff\xff\xd9", data[:-2] + b"stray\xff\xd9", data[:2] + b"\xff" + data[2:]]
    for pixels in run(whole, files, device=device)[0].samples:
        np.testing.assert_array_equal(pixels, jpegs.decode_with_pillow(data))


@on_both_devices
@pytest.mark.parametrize("graph", [whole, bottom_right_corner])
def test_a_code_that_is_in_no_table_is_not_taken_for_the_end_of_a_block(device, graph):
    data = jpegs.encode(np.random.default_rng(0).integers(0, 256, (128, 160, 3), np.uint8), quality=90)
    scan = data.rindex(b"\xff\xda") + 14
    ones = b"\xff\x00" * 4
    files = [data, *(data[:at] + ones + data[at:] for at in range(scan, len(data) - 99, 499) if data[at - 1] != 255)]
    causes, images = outcomes(graph, files, device)
    with environment(STOKER_INSTRUCTION_SET="portable"):
        reference_causes, reference_images = outcomes(graph, files, "cpu")
    assert causes == reference_causes
    assert_close(images, reference_images)
