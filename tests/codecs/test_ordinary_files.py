import io
import logging
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image, ImageOps
from support.image_files import HEIGHT, WIDTH, alpha, ordinary_files, picture, save_oriented

FILES = ordinary_files()
# Pillow refuses these, or clips or truncates their samples to 8 bits.
BEYOND_PILLOW = ("10bit", "12bit", "14bit", "16bit", "float", "dnl", "missing_eoi", "heic", "jxl")
# Pillow rounds these another way.
ROUNDED = ("cmyk", "ycck", "565", "tiff_palette")


def distance(a, b):
    assert a.shape == b.shape
    return np.abs(a.astype(np.float64) - b)


def has(name, words):
    return any(word in name for word in words)


@pytest.mark.parametrize("name", FILES)
def test_shows_the_picture(decode, name):
    expected = Image.fromarray(picture())
    if has(name, ("gray", "1bit")):
        expected = expected.convert("L")
    if "1bit" in name:
        expected = expected.point(lambda value: 255 * (value > 127))
    assert distance(decode(FILES[name]), np.array(expected.convert("RGB"))).mean() < 4


@pytest.mark.parametrize("name", [name for name in FILES if not has(name, BEYOND_PILLOW)])
def test_matches_pillow(decode, name):
    expected = np.array(ImageOps.exif_transpose(Image.open(io.BytesIO(FILES[name]))).convert("RGB"))
    assert distance(decode(FILES[name]), expected).max() <= has(name, ROUNDED)


@pytest.mark.parametrize("name", FILES)
def test_colors_agree_with_each_other_and_the_header(decode, read_header, name):
    data = FILES[name]
    header = read_header(data)
    results = {color: decode(data, color) for color in ("rgb", "bgr", "gray", "any")}
    assert [result.shape for result in results.values()] == [(HEIGHT, WIDTH, n) for n in (3, 3, 1, header.channels)]
    for result in results.values():
        assert result.dtype == np.uint8
        assert result.flags.c_contiguous and result.flags.writeable
    np.testing.assert_array_equal(results["bgr"], results["rgb"][..., ::-1])
    assert distance(results["gray"][..., 0], results["rgb"] @ [0.299, 0.587, 0.114]).max() <= 1
    assert decode(data, "any", adjust_orientation=False).shape == (header.height, header.width, header.channels)


@pytest.mark.parametrize("name", [name for name in FILES if has(name, ("alpha", "rgba"))])
def test_any_keeps_alpha(decode, name):
    pixels = decode(FILES[name], "any")
    assert pixels.shape[2] == (2 if "gray" in name else 4)
    assert distance(pixels[..., -1], alpha()).max() <= (3 if has(name, ("avif", "heic", "jpeg")) else 0)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation(decode, read_header, format, orientation):
    data = save_oriented(format, orientation, **({} if format == "TIFF" else {"quality": 90}))
    assert read_header(data).orientation == orientation
    assert distance(decode(data), picture()).mean() < 4


def test_nothing_is_printed_or_logged(decode, capfd, caplog):
    for data in FILES.values():
        decode(data)
    assert capfd.readouterr() == ("", "")
    logging.getLogger("imagecodecs").warning("from another user of the library")
    assert caplog.messages == ["from another user of the library"]


def test_threads_get_the_same_pixels(decode):
    files = list(FILES.values())
    with ThreadPoolExecutor(4) as pool:
        for data, result in zip(files * 2, pool.map(decode, files * 2), strict=True):
            np.testing.assert_array_equal(result, decode(data))


def test_input_is_neither_changed_nor_shared(decode):
    for data in FILES.values():
        buffer = bytearray(data)
        assert not np.may_share_memory(decode(buffer, "any"), np.frombuffer(buffer, np.uint8))
        assert buffer == data


def test_importing_loads_no_codec_library():
    check = "import sys, stoker._codecs; print(sorted({'imagecodecs', 'PIL', 'pi_heif'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "[]"
