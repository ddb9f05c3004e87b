"""JPEG pixels are libjpeg-turbo's on both devices, whole or cropped."""

import numpy as np
import pytest
from support import jpegs
from support.check import assert_close
from support.pipelines import Data, environment, feed, run

import stoker
from stoker import _native, fn
from stoker._operators.image import encoded

pytestmark = pytest.mark.skipif(not _native.HAS_LIBJPEG, reason="built without libjpeg-turbo")
on_both_devices = pytest.mark.parametrize("device", ["cpu", "gpu"])


def whole(api, files):
    return api.fn.decoders.image(files, device=api.decoder_device)


@pytest.fixture(scope="module", params=[jpegs.codings, jpegs.long_scans])
def files(request):
    return request.param()


@on_both_devices
def test_whole_images_equal_libjpeg_turbo(files, device):
    (found,) = run(whole, list(files.values()), device=device)
    for (name, data), pixels in zip(files.items(), found.samples, strict=True):
        np.testing.assert_array_equal(pixels, jpegs.decode_with_pillow(data), name)


def test_the_gpu_decodes_sequential_files_itself(files):
    progressive = jpegs.encode(jpegs.picture(40, 40), progressive=True)

    @stoker.pipeline_def(batch_size=len(files) + 1, exec_async=False)
    def pipeline():
        return fn.decoders.image_random_crop(feed([progressive, *files.values()]), device="mixed")

    with pipeline() as pipe:
        pipe.run()
        counters = pipe.stats()["counters"]
    # The batch after this one may have been counted too, if it had any fallback.
    assert counters["images_decoded_on_gpu"] == len(files)
    assert counters["images_decoded_on_cpu"] in (1, 2)


@on_both_devices
@pytest.mark.parametrize("color", ["RGB", "BGR", "GRAY"])
def test_a_cropped_decode_is_a_crop_of_the_whole(device, color):
    files = [*jpegs.codings().values(), jpegs.long_scans()["restarts"]]
    for sampling in jpegs.SAMPLINGS[:3]:
        files.append(jpegs.encode(jpegs.picture(90, 70), progressive=True, subsampling=sampling))
    options = {"output_type": getattr(stoker.types, color)}
    with environment(STOKER_INSTRUCTION_SET="portable"):  # libjpeg-turbo alone
        (images,) = run(lambda api, data: api.fn.decoders.image(data, **options), files)

    rng, repeats = np.random.default_rng(0), 12 if color == "RGB" else 2
    starts, ends, expected = [], [], []
    for image in images.samples * repeats:
        (top, bottom), (left, right) = (np.sort(rng.integers(0, extent, 2)) + [0, 1] for extent in image.shape[:2])  # noqa: RUF005
        starts.append(np.int32([left, top]))
        ends.append(np.int32([right, bottom]))
        expected.append(image[top:bottom, left:right])

    def sliced(api, data, start, end):
        return api.fn.decoders.image_slice(data, start=start, end=end, device=api.decoder_device, **options)

    for instruction_set in ("portable", "avx2") if device == "cpu" else ("avx2",):
        with environment(STOKER_INSTRUCTION_SET=instruction_set):
            assert_close(run(sliced, files * repeats, starts, ends, device=device), [Data(expected, "HWC")])


def test_a_pattern_on_which_decoders_never_fall_into_step():
    board = np.uint8(np.indices((600, 800, 3))[:2].sum(axis=0) % 2 * 255)
    files = [jpegs.encode(board, quality=90, subsampling=sampling) for sampling in jpegs.SAMPLINGS[:3]]
    assert_close(run(whole, files, device="gpu"), run(whole, files))


@pytest.mark.parametrize("count", [3, 12])
def test_a_batch_that_outgrows_the_scratch_memory_is_decoded_in_parts(count, monkeypatch):
    options = [{}, {"progressive": True}, {"subsampling": "4:4:4"}, {"orientation": 6}]
    files = [jpegs.encode(jpegs.picture(90 + 9 * n, 120, seed=n), **options[n % 4]) for n in range(count)]
    files[2] = files[2][:-2] + b"\xff\xd0\xff\xd9"  # a stray marker, which leaves it to the CPU

    def resized(api, data):
        return api.fn.resize(whole(api, data), size=[40, 50])

    monkeypatch.setattr(encoded, "SCRATCH_BYTES", 70_000)
    assert_close(run(resized, files, device="gpu"), run(resized, files))


@pytest.mark.gpu
def test_a_large_ragged_batch_on_the_gpu():
    rng = np.random.default_rng(3)
    files = [
        jpegs.encode(jpegs.picture(3000, 4000, noise=6), quality=93),
        jpegs.encode(np.full((3000, 4000, 3), 255, np.uint8)),
    ]
    for seed in range(120):
        pixels = jpegs.picture(*rng.integers(8, 900, 2), seed=seed, noise=rng.integers(30))
        options = {"restart_marker_blocks": int(rng.integers(1, 99))} if seed % 4 == 0 else {}
        quality, sampling = int(rng.integers(30, 101)), jpegs.SAMPLINGS[seed % 5]
        files.append(jpegs.encode(pixels, quality=quality, subsampling=sampling, **options))
    assert_close(run(whole, files, device="gpu", batches=3), run(whole, files, batches=3))
