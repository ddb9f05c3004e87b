"""Values that are not plain 8- or 16-bit intensities come out right, or are refused with a remedy."""

import io
import sys

import imagecodecs
import numpy as np
import pytest
from PIL import Image
from support.check import check_operator
from support.image_files import HEIGHT, WIDTH, alpha, ordinary_files, picture, save, tiff
from support.samples import assert_refused, calling

from stoker import types
from stoker._codecs import ImageError

FILES = ordinary_files()
LEVELS = np.arange(120).reshape(10, 12, 1)


def as_tiff(values, stored):
    return imagecodecs.tiff_encode(np.array(values, stored).reshape(len(values), -1))


def pillow(data, mode="RGB"):
    return np.array(Image.open(io.BytesIO(data)).convert(mode))


@pytest.mark.parametrize("dtype", ["uint8", "int16", "uint16", "int32"])
@pytest.mark.parametrize("stored", ["int8", "int16", "int32", "uint32"])
def test_measurements_keep_their_values(decode, stored, dtype):
    data = as_tiff(LEVELS, stored)
    np.testing.assert_array_equal(decode(data, dtype=dtype), pillow(data).astype(dtype), strict=True)


def test_measurements_as_floats(decode):
    np.testing.assert_array_equal(decode(as_tiff(LEVELS * -999, "int32"), "any", "float32"), LEVELS * -999)
    np.testing.assert_allclose(decode(as_tiff(-LEVELS, "int16"), "any", "float32"), -LEVELS / 32767, rtol=1e-6)


@pytest.mark.parametrize(
    ("values", "stored", "remedy"),
    [
        ([0, 256], "int32", "UINT16"),
        ([-1, 5], "int8", "INT16"),
        ([-1000, 3000], "int16", "INT16"),
        ([0, 70_000], "int64", "INT32"),
        ([0, 2**32 - 1], "uint32", "UINT32"),
        ([0, 236], "float32", "FLOAT"),
        ([-1, 1], "float16", "FLOAT"),
        ([np.nan, np.inf], "float32", "FLOAT"),
        ([0, 2**-10], "float64", "FLOAT"),
        ([0, 20], "uint16", "UINT16"),
    ],
)
def test_what_would_be_black_or_clipped_names_a_dtype_that_keeps_it(decode, values, stored, remedy):
    data = as_tiff(values, stored)
    with pytest.raises(ImageError, match=rf"dtype=types\.{remedy}\b"):
        decode(data)
    dtype = types.to_numpy_type(getattr(types, remedy))
    np.testing.assert_array_equal(decode(data, "any", dtype).ravel(), values)


@pytest.mark.parametrize("stored", ["uint16", "int32", "float32"])
def test_a_black_picture_is_no_error(decode, stored):
    assert decode(as_tiff([0, 0], stored), "any").ravel().tolist() == [0, 0]


def test_measurements_on_both_devices():
    files = [as_tiff(LEVELS, "int32"), as_tiff(LEVELS * -500, "int32")]
    graph = calling("decoders.image", dtype=types.INT32, output_type=types.GRAY)
    np.testing.assert_array_equal(
        check_operator(graph, files, empty=False, dali=None)[0].samples, [LEVELS, LEVELS * -500]
    )
    assert_refused(calling("decoders.image"), files, saying="sample 1: it holds the value -59500.*dtype=types.INT32")


@pytest.mark.parametrize("name", ["tiff_premultiplied_rgba.tif", "tiff_jpeg_rgba.tif"])
def test_alpha_is_given_straight(decode, name):
    np.testing.assert_array_equal(decode(FILES[name], "any"), pillow(FILES[name], "RGBA"))


@pytest.mark.parametrize(("stored", "peak"), [("uint16", 65535), ("float32", 1)])
@pytest.mark.parametrize("colors", [1, 3])
def test_deep_premultiplied_alpha(decode, stored, peak, colors):
    straight = np.dstack([picture()[..., :colors], alpha()])
    straight[0] = 0
    multiplied = straight / 255
    multiplied[..., :-1] *= multiplied[..., -1:]
    photometric = "rgb" if colors == 3 else "minisblack"
    data = imagecodecs.tiff_encode((multiplied * peak).astype(stored), photometric=photometric, extrasample=1)
    np.testing.assert_array_equal(decode(data, "any"), straight)


def test_every_form_of_lab(decode):
    expected = pillow(FILES["tiff_lab.tif"])
    lab = np.frombuffer(Image.open(io.BytesIO(FILES["tiff_lab.tif"])).tobytes(), np.uint8).reshape(HEIGHT, WIDTH, 3)
    tags = {256: WIDTH, 257: HEIGHT, 258: 8, 262: 8, 277: 3}
    wide = (lab * np.uint16([257, 256, 256])).astype("<u2")
    for data in (
        tiff(tags | {262: 9}, (lab ^ np.uint8([0, 128, 128])).tobytes()),
        tiff(tags | {258: 16}, wide.tobytes()),
        tiff(tags | {277: 4, 338: 2}, np.dstack([lab, alpha()]).tobytes()),
    ):
        np.testing.assert_array_equal(decode(data), expected)
    lightness = decode(tiff(tags | {256: 3, 257: 1, 277: 1}, bytes([0, 128, 255])), "any")
    np.testing.assert_allclose(lightness.ravel(), [0, 119, 255], atol=1)
    lossy = save(Image.fromarray(picture()).convert("LAB"), "TIFF", compression="jpeg", quality=100)
    np.testing.assert_array_equal(decode(lossy), pillow(lossy))


@pytest.mark.parametrize("name", ["heic_10bit.heic", "heic_10bit_gray.heic", "jxl_10bit.jxl"])
def test_ten_bits_are_kept(decode, name):
    levels = decode(FILES[name], "any", "float32") * 1023
    np.testing.assert_allclose(levels, levels.round(), atol=1e-3)
    assert len(np.unique(levels.round() % 4)) == 4


@pytest.mark.parametrize("size", [(8, 8), (40, 48), (48, 64), (90, 160), (300, 600), (1, 9000), (513, 3)])
def test_every_way_that_jpeg_xl_writes_a_size(read_header, size):
    header = read_header(imagecodecs.jpegxl_encode(np.zeros(size, np.uint8), effort=1, lossless=True, numthreads=1))
    assert (header.height, header.width, header.channels) == (*size, 1)


def test_heic_without_its_extra(decode, monkeypatch):
    monkeypatch.setitem(sys.modules, "pi_heif", None)
    with pytest.raises(ImageError, match=r"heic extra.*pip install"):
        decode(FILES["heic_rgba.heic"])
