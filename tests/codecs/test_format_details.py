import io
import struct

import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageFile
from support.image_files import HEIGHT, WIDTH, alpha, bmp, ordinary_files, picture, save, tiff

from stoker._codecs import ImageError

FILES = ordinary_files()
SIXTEEN_GRAYS = b"".join(bytes([level] * 3 + [0]) for level in range(16))


def pillow(data, mode):
    return np.array(Image.open(io.BytesIO(data)).convert(mode))


def test_16_bits_are_rounded_to_8(decode):
    values = np.arange(65536, dtype=np.uint16).reshape(256, 256, 1)
    data = imagecodecs.png_encode(values)
    np.testing.assert_array_equal(decode(data, "any"), np.round(values / 257))
    np.testing.assert_array_equal(decode(data, "any", "uint16"), values)


@pytest.mark.parametrize("bits", range(2, 17))
def test_lossless_jpeg_fills_the_range(decode, bits):
    peak = 2**bits - 1
    values = np.array([[0, 1, peak // 2, peak]], np.min_scalar_type(peak))
    data = imagecodecs.jpeg8_encode(values, lossless=True, bitspersample=bits)
    np.testing.assert_allclose(decode(data, "any", "float32")[..., 0], values / peak, rtol=2e-7)


def test_a_mid_gray_jpeg_is_not_taken_for_a_cut_one(decode):
    assert (decode(save(np.full((40, 40, 3), 128, np.uint8), "JPEG")) == 128).all()


def test_cmyk_jpeg_is_inverted_only_with_an_adobe_marker(decode):
    data = FILES["jpeg_cmyk.jpg"]
    inks = pillow(data, "CMYK").astype(int)
    np.testing.assert_array_equal(decode(data, "any"), inks)
    np.testing.assert_array_equal(decode(data), (255 - inks[..., :3]) * (255 - inks[..., 3:]) // 255)
    np.testing.assert_array_equal(decode(data.replace(b"Adobe", b"Other")), inks[..., :3] * inks[..., 3:] // 255)


def test_damaged_exif_counts_as_upright(decode, read_header):
    data = save(picture(), "PNG", exif=b"Exif\0\0II*\0\xff\xff\xff\x7f")
    assert read_header(data).orientation == 1
    np.testing.assert_array_equal(decode(data), picture())


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"P1#a\n3#b\n1 101", [0, 255, 0]),
        (b"P2 3 1 100\r\n0 #c\n50\t100", [0, 128, 255]),
        (b"P5 3 1 255\n\n #", [10, 32, 35]),
        (b"P5 2 1 1000\n\x01\xf4\x03\xe8", [128, 255]),
        (b"P2 1 1 255 7\nP2 1 1 255 8", [7]),
        (
            bmp(2, 5, 4, b"\5\x12\0\0" + b"\0\2\1\0" + b"\0\3\x34\x50\0\1", 2, SIXTEEN_GRAYS),
            [0, 3, 4, 5, 0, 1, 2, 1, 2, 1],
        ),
        (bmp(1, 3, 4, b"\x12\xf0\0\0", 0, SIXTEEN_GRAYS), [1, 2, 15]),
        (bmp(1, 3, 8, b"\1\0\1\0", 0, bytes(4) + b"\xff\xff\xff\0"), [255, 0, 255]),
        (bmp(300, 1, 8, b"\1\7\0\1", 1, SIXTEEN_GRAYS.ljust(1024, b"\0")), [0] * 299 + [7]),
        (bmp(1, 1, 16, b"\x1f\x7c\0\0"), [255, 0, 255]),
        (struct.pack("<2s8xIIHHHH", b"BM", 26, 12, 1, 1, 1, 24) + b"\1\2\3\0", [3, 2, 1]),
        (tiff({256: 3, 257: 2, 258: 4, 262: 1}, b"\x01\xf0\x23\x40"), [0, 17, 255, 34, 51, 68]),
        (tiff({256: 2, 257: 1, 258: 8, 262: 1, 279: 9999}, b"\1\2"), [1, 2]),
        (tiff({256: 3, 257: 1, 258: 2, 262: 0}, b"\x1c"), [255, 170, 0]),
        (tiff({256: 3, 257: 1, 258: 1, 262: 0}, b"\xa0"), [0, 255, 0]),
        (tiff({256: 2, 257: 1, 258: 12, 262: 1}, b"\xff\xf8\x00"), [255, 128]),
        (tiff({256: 1, 257: 1, 258: 8, 262: 1, 277: 6}, b"\1\2\3\4\5\6"), [1, 2, 3, 4, 5, 6]),
        (imagecodecs.tiff_encode(np.float32([[-0.01, 0.5], [1.02, np.nan]])), [0, 128, 255, 0]),
        (imagecodecs.jpeg2k_encode(np.int8([[-128, 0], [1, 127]])), [0, 128, 129, 255]),
    ],
    ids=lambda value: value[:2].hex() if isinstance(value, bytes) else "",
)
def test_known_values(decode, data, expected):
    assert decode(data, "any").ravel().tolist() == expected


def test_a_gif_frame_is_placed_on_its_screen(decode):
    data = bytearray(FILES["gif_transparent.gif"])
    struct.pack_into("<HH", data, 6, 70, 50)
    struct.pack_into("<HH", data, data.index(b",\0\0\0\0") + 1, 5, 9)
    np.testing.assert_array_equal(decode(data), pillow(data, "RGB"))


@pytest.mark.parametrize("name", [name for name in FILES if "animated" in name and "avif" not in name])
def test_an_animation_needs_only_its_first_frame(decode, name):
    expected = picture() if "jxl" in name else pillow(FILES[name], "RGB")
    np.testing.assert_array_equal(decode(FILES[name][:-300]), expected)


@pytest.mark.parametrize("tags", [{}, {262: 2}, {262: 6, 277: 3}], ids=str)
def test_old_style_jpeg_is_in_colour_whatever_tags_it_lacks(decode, tags):
    jpeg = FILES["jpeg_420.jpg"]
    data = tiff({256: WIDTH, 257: HEIGHT, 258: 8, 259: 6, 513: 8, 514: len(jpeg)} | tags, jpeg)
    np.testing.assert_array_equal(decode(data), pillow(data, "RGB"))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["bmp_rgb.bmp", "bmp_rle8.bmp", "gif_still.gif"])
def test_the_users_settings_of_pillow_change_nothing(decode, monkeypatch, name):
    expected = pillow(FILES[name], "RGB")
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    np.testing.assert_array_equal(decode(FILES[name]), expected)
    with pytest.raises(ImageError, match="truncated"):
        decode(FILES[name][:-300])
    assert (ImageFile.LOAD_TRUNCATED_IMAGES, Image.MAX_IMAGE_PIXELS) == (True, 10)


def test_a_webp_frame_is_placed_on_its_canvas(decode):
    first = np.pad(np.dstack([picture(), alpha()]), ((4, 3), (6, 1), (0, 0)))
    data = save(first, "WEBP", lossless=True, save_all=True, append_images=[Image.fromarray(~first)])
    assert data[data.index(b"ANMF") + 8] == 3, "the encoder did not crop the frame"
    np.testing.assert_array_equal(decode(data, "any"), first)
    np.testing.assert_array_equal(decode(data), first[..., :3])


@pytest.mark.parametrize("options", [{"color": "ycbcr"}, {"dtype": "int64"}, {"dtype": "bool"}])
def test_unknown_requests_are_not_blamed_on_the_file(decode, options):
    with pytest.raises(ValueError, match="must be"):
        decode(FILES["png_rgb.png"], **options)
