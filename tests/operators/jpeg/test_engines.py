import ctypes
from types import SimpleNamespace

import numpy as np
import pytest
from support import jpegs
from support.pipelines import collect, environment, feed

import stoker
from stoker import _native, fn
from stoker._device import driver
from stoker._operators.image.jpeg import engines

pytestmark = pytest.mark.skipif(not _native.HAS_LIBJPEG, reason="built without libjpeg-turbo")
FILES = [
    jpegs.encode(jpegs.picture(96 + 7 * i, 130, seed=i, noise=2), subsampling=jpegs.SAMPLINGS[i % 3], quality=95)
    for i in range(6)
]
FILES += [jpegs.encode(jpegs.picture(96, 96), progressive=True), jpegs.encode(jpegs.picture(96, 96), orientation=6)]


def decode(share, **options):
    """The first batch, and how many of it the engines decoded."""

    @stoker.pipeline_def(batch_size=len(FILES), seed=1)
    def pipeline():
        return fn.decoders.image_random_crop(feed(FILES), device="mixed", **options)

    with environment(STOKER_JPEG_ENGINE_SHARE=share), pipeline(exec_async=False) as pipe:
        (images,) = collect(pipe.run())
        return images.samples, pipe.stats()["counters"].get("images_decoded_on_engines", 0)


def inverting_library(status=0):
    """Stands in for nvJPEG. Its pixels are inverted, so that they can be told from ours."""

    def decode_batched(handle, state, *pointers):
        files, sizes = (np.frombuffer(ctypes.string_at(pointer, counts[-1] * 8), np.int64) for pointer in pointers[:2])
        targets = np.frombuffer(ctypes.string_at(pointers[2], counts[-1] * 64), np.int64).reshape(-1, 8)
        gpu = driver.get_gpu(0)
        for address, size, target in zip(files.tolist(), sizes.tolist(), targets.tolist(), strict=True):
            pixels = ~jpegs.decode_with_pillow(ctypes.string_at(address, size))
            rows = np.zeros((len(pixels), target[4]), np.uint8)
            rows[:, : pixels[0].size] = pixels.reshape(len(pixels), -1)
            gpu.copy(target[0], rows.ctypes.data, rows.size)
            gpu.synchronize()
        return status

    counts = []
    names = ("nvjpegCreateEx", "nvjpegJpegStateCreate", "nvjpegJpegStateDestroy", "nvjpegDestroy")
    return SimpleNamespace(
        nvjpegDecodeBatchedInitialize=lambda handle, state, count, *rest: counts.append(count),
        nvjpegDecodeBatched=decode_batched,
        **dict.fromkeys(names, lambda *arguments: 0),
    )


@pytest.mark.parametrize(("share", "count"), [(0.25, 2), (1, 6)])
def test_the_share_of_suitable_files_goes_to_the_engines(monkeypatch, share, count):
    monkeypatch.setattr(engines, "load_library", inverting_library)
    (ours, none), (images, counted) = decode(0), decode(share)
    assert none == 0
    assert counted in (count, 2 * count)  # the next batch may have been counted too
    for place, (found, expected) in enumerate(zip(images, ours, strict=True)):
        np.testing.assert_array_equal(found, ~expected if place < count else expected)


def test_a_refused_batch_falls_back_with_one_warning(monkeypatch, capfd):
    monkeypatch.setattr(engines, "load_library", lambda: inverting_library(status=4))
    engines._warn_once.cache_clear()
    for _ in range(2):
        images, counted = decode(1)
    assert counted == 0
    assert all(map(np.array_equal, images, decode(0)[0]))
    assert capfd.readouterr().err.count("JPEG engines were not used") == 1


@pytest.mark.gpu
@pytest.mark.parametrize("color", [stoker.types.RGB, stoker.types.BGR])
def test_real_engines_give_nearly_our_pixels(color):
    if not any(model in driver.get_gpu(0).name for model in ("A100", "A30", "H100", "H200", "B200")):
        pytest.skip("this GPU has no JPEG engines")
    (ours, _), (images, counted) = decode(0, output_type=color), decode(1, output_type=color)
    assert counted >= 6
    errors = [np.abs(found.astype(int) - expected).mean() for found, expected in zip(images, ours, strict=True)]
    # The engines repeat chroma samples where libjpeg-turbo interpolates, and round differently.
    assert max(errors[0], errors[3]) < 1
    assert max(errors) < 8
    assert errors[6:] == [0, 0]


@pytest.mark.parametrize("level", [1, 2, 3, 4, 5])
def test_the_log_level_sets_how_much_is_said(level, capfd):
    with environment(DALI_NVIMGCODEC_LOG_LEVEL=level):
        decode(0)
    said = capfd.readouterr().err
    phrases = ("the CPU decoded 1 file(s)", "a batch of 8 file(s)", "sample 1 is (103, 130, 3)")
    assert [phrase in said for phrase in phrases] == [level >= 3, level >= 4, level >= 5]
