import functools

import imagecodecs
import numpy as np
import pytest
from support.image_files import ordinary_files

dali = pytest.importorskip("nvidia.dali")

FILES = ordinary_files()
REFUSED_BY_DALI = (
    "gif",
    "avif",
    "heic",
    "jxl",
    "old_jpeg",
    "dnl",
    "missing_eoi",
    "jpeg_12bit",
    "jpeg_lossless",
    "jp2_cmyk",
    "webp_exif",
)
# It leaves odd bit depths short of the full range, and gives these TIFFs other colours than Pillow.
MISREAD_BY_DALI = ("pnm_10bit", "jp2_12bit", "bmp_565", "tiff_gray_alpha", "tiff_premultiplied", "tiff_lab")
NAMES = [name for name in FILES if not any(word in name for word in REFUSED_BY_DALI + MISREAD_BY_DALI)]
COLORS = {"rgb": "RGB", "bgr": "BGR", "gray": "GRAY", "any": "ANY_DATA"}


@functools.cache
def dali_pipeline(color, dtype):
    image_type = getattr(dali.types, COLORS[color])
    pipeline = dali.Pipeline(1, 1, None, prefetch_queue_depth=1)
    with pipeline:
        data = dali.fn.external_source(name="data")
        if dtype is None:
            pipeline.set_outputs(dali.fn.peek_image_shape(data, image_type=image_type))
        else:
            dali_dtype = getattr(dali.types, dtype.upper().replace("FLOAT32", "FLOAT"))
            pipeline.set_outputs(dali.fn.decoders.image(data, output_type=image_type, dtype=dali_dtype))
    pipeline.build()
    return pipeline


def run_dali(data, color, dtype=None):
    pipeline = dali_pipeline(color, dtype)
    pipeline.feed_input("data", [np.frombuffer(data, np.uint8)])
    try:
        return np.array(pipeline.run()[0].at(0))
    except RuntimeError:
        dali_pipeline.cache_clear()  # an error breaks a DALI pipeline for good
        raise


@pytest.mark.parametrize("name", NAMES)
def test_shape(decode, name):
    assert decode(FILES[name], "any").shape == tuple(run_dali(FILES[name], "any"))


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
@pytest.mark.parametrize("name", NAMES)
def test_pixels(decode, read_header, name, dtype):
    data = FILES[name]
    level = {"uint8": 1, "uint16": 257, "float32": 1.001 / 255}[dtype]
    channels = read_header(data).channels
    # DALI's ANY_DATA fails on these, and on a gray JPEG it writes beyond its buffer.
    any_fails = channels == 2 or (name.startswith("jpeg") and channels != 3) or name == "bmp_rgba.bmp"
    for color in ["rgb", "bgr", "gray"] + ["any"] * (not any_fails):
        # DALI rounds luma differently for each of the other formats.
        tolerance = 0 if color != "gray" or name.startswith("jpeg") else level
        ours, theirs = decode(data, color, dtype), run_dali(data, color, dtype)
        assert ours.dtype == theirs.dtype
        np.testing.assert_allclose(ours.astype(float), theirs.astype(float), rtol=0, atol=tolerance, err_msg=color)


@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16", "int16", "uint32", "int32", "float32"])
@pytest.mark.parametrize("stored", [np.uint8, np.uint16])
def test_every_value_is_scaled_alike(decode, stored, dtype):
    data = imagecodecs.png_encode(np.arange(np.iinfo(stored).max + 1, dtype=stored).reshape(16, -1))
    np.testing.assert_array_equal(decode(data, "any", dtype), run_dali(data, "any", dtype), strict=True)
