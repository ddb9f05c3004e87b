import struct
import tracemalloc
import zlib

import numpy as np
import pytest
from support.check import check_operator
from support.image_files import HEIGHT, WIDTH, bmp, damaged_files, ordinary_files, tiff, with_jpeg_size
from support.jpegs import decode_with_pillow
from support.samples import assert_refused, calling

from stoker._codecs import ImageError, check_pixel_limit

FILES = ordinary_files()
DAMAGED = damaged_files()


def overwrite(name, landmark, offset, replacement):
    data = FILES[name]
    position = data.index(landmark) + offset
    return data[:position] + replacement + data[position + len(replacement) :]


SMALL_TIFF = {256: 4, 257: 4, 258: 8, 262: 1}
INFLATED = {
    "bmp": bmp(30000, 30000, 8, b"\0\1", 1, bytes(1024)),
    "pnm": b"P5 30000 30000 255\n",
    "gif screen": overwrite("gif_still.gif", b"GIF", 6, struct.pack("<HH", 30000, 30000)),
    "gif frame": b"GIF89a\1\0\1\0\0\0\0," + struct.pack("<4HB", 0, 0, 30000, 30000, 0) + b"\2\0;",
    "webp canvas": overwrite("webp_animated.webp", b"VP8X", 12, b"\0\x70\0\0\x70\0"),
    "avif": overwrite("avif_rgb.avif", b"ispe", 8, struct.pack(">II", 16000, 16000)),
    "jpeg 2000": overwrite("jp2_lossless.jp2", b"\xff\x4f\xff\x51", 8, struct.pack(">II", 30000, 30000)),
    "tiff": tiff(SMALL_TIFF | {256: 30000, 257: 30000}, bytes(16)),
    "tiff channels": tiff(SMALL_TIFF | {256: 900, 257: 900, 277: 60000}, bytes(16)),
    "tiff tiles": tiff(SMALL_TIFF | {322: 32768, 323: 32768}, bytes(16)),
}


@pytest.mark.parametrize("name", DAMAGED)
def test_the_cause_is_named(decode, name):
    data, cause = DAMAGED[name]
    with pytest.raises(ImageError, match=cause):
        decode(data)


@pytest.mark.parametrize("name", INFLATED)
def test_inflated_headers_are_refused_before_allocating(decode, name):
    tracemalloc.start()
    try:
        with pytest.raises(ImageError, match=r"limit of 1,000,000 pixels.*STOKER_MAX_IMAGE_PIXELS"):
            decode(INFLATED[name])
        assert tracemalloc.get_traced_memory()[1] < 1_000_000
    finally:
        tracemalloc.stop()


def test_the_pixel_limit_is_inclusive(decode):
    assert decode(FILES["png_rgba.png"], max_pixels=HEIGHT * WIDTH).shape == (HEIGHT, WIDTH, 3)
    with pytest.raises(ImageError, match="53x37 = 1,961 pixels, over the limit of 1,960"):
        check_pixel_limit(HEIGHT, WIDTH, HEIGHT * WIDTH - 1)


def test_a_header_is_read_whatever_size_it_claims(read_header):
    header = read_header(DAMAGED["header_60000x60000.png"][0])
    assert (header.format, header.height, header.width) == ("PNG", 60000, 60000)


def test_the_scan_limit(decode):
    data = FILES["jpeg_progressive.jpg"]
    scans = data.count(b"\xff\xda")
    assert decode(data, max_scans=scans).shape == (HEIGHT, WIDTH, 3)
    with pytest.raises(ImageError, match=f"limit of {scans - 1} JPEG scans.*DALI_MAX_JPEG_SCANS"):
        decode(data, max_scans=scans - 1)


@pytest.mark.parametrize("name", FILES)
def test_truncation_never_gives_a_partial_picture(decode, capfd, name):
    data = FILES[name]
    whole = decode(data)
    for size in range(20, len(data), len(data) // 40):
        try:
            pixels = decode(data[:size])
        except ImageError as error:
            assert "truncated" in str(error), size
        else:  # only later frames or padding are lost
            np.testing.assert_array_equal(pixels, whole, err_msg=str(size))
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("name", ["jpeg_progressive.jpg", "jpeg_restart.jpg", "jp2_tiled.j2k"])
def test_truncation_between_scans_restart_intervals_and_tiles(decode, name):
    data = FILES[name]
    markers = [b"\xff\x90"] if "jp2" in name else [b"\xff\xda", *(bytes([0xFF, 0xD0 + n]) for n in range(8))]
    cuts = [position for position in range(len(data)) if data[position : position + 2] in markers]
    assert len(cuts) >= 4
    for size in cuts:
        for extra in range(3):
            with pytest.raises(ImageError, match="truncated"):
                decode(data[: size + extra])


def test_a_jpeg_needs_a_scan_of_every_component():
    gray = FILES["jpeg_gray.jpg"]
    start = gray.index(b"\xff\xc0")
    frame = struct.pack(">HHBHHB", 0xFFC0, 17, 8, HEIGHT, WIDTH, 3) + b"\1\x11\0\2\x11\0\3\x11\0"
    assert_refused(calling("decoders.image"), [gray[:start] + frame + gray[start + 13 :]], saying="truncated")


def test_a_progressive_jpeg_may_lack_its_last_scans():
    data = FILES["jpeg_progressive.jpg"]
    data = data[: data.index(b"\xff\xc4", data.index(b"\xff\xda"))] + b"\xff\xd9"
    (found,) = check_operator(calling("decoders.image"), [data], empty=False, dali=None)[0].samples
    np.testing.assert_array_equal(found, decode_with_pillow(data))


@pytest.mark.parametrize("name", ["jpeg_progressive.jpg", "jpeg_restart.jpg", "jpeg_cmyk.jpg", "jpeg_lossless.jpg"])
def test_a_jpeg_needs_no_end_marker(decode, name):
    data = FILES[name]
    for variant in data[:-1], data[:-2], data[:-2] + bytes(4096):
        np.testing.assert_array_equal(decode(variant), decode(data))


@pytest.mark.parametrize("ending", [b"\xff\xd9", bytes(4096)], ids=["end marker", "zeros"])
@pytest.mark.parametrize("name", ["jpeg_420.jpg", "jpeg_gray.jpg", "jpeg_ycck.jpg", "jpeg_12bit.jpg"])
def test_a_cut_jpeg_is_noticed_behind_an_ending(decode, name, ending):
    with pytest.raises(ImageError, match="truncated"):
        decode(FILES[name][:-200] + ending)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (overwrite("jpeg_420.jpg", b"\xff\xc0", 1, b"\xc5"), "hierarchical coding is not supported"),
        (overwrite("jpeg_420.jpg", b"\xff\xc0", 4, b"\x09"), "9 bits per sample is not supported"),
        (overwrite("jpeg_420.jpg", b"\xff\xc0", 1, b"\xfe"), "no valid frame header"),
        (overwrite("jpeg_missing_eoi.jpg", b"\xff\xc0", 1, b"\xc9"), "truncated"),
        (with_jpeg_size(FILES["jpeg_420.jpg"], 0, WIDTH), "53x0 pixels"),
        (with_jpeg_size(FILES["jpeg_420.jpg"], 900, 900), "truncated"),
        (FILES["png_rgb.png"].replace(b"\r\n", b"\n"), "text mode"),
        (overwrite("png_rgb.png", b"IDAT", 100, zlib.compress(b"damage")), "the PNG data is damaged"),
        (b"P2 2 1 9\n1 10", "above its maximum of 9"),
        (b"P2 2 1 9\n1 x", "not all numbers"),
        (b"P5 2 1 0\n..", "maximum value is 0"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_malformed_files(decode, data, cause):
    with pytest.raises(ImageError, match=cause):
        decode(data)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", FILES)
def test_mutations_raise_only_image_errors(decode, read_header, capfd, name):
    random = np.random.default_rng(zlib.crc32(name.encode()))
    for attempt in range(24):
        data = np.frombuffer(FILES[name], np.uint8).copy()
        # Headers lie at either end.
        reach = len(data) if attempt % 3 == 0 else min(len(data), 250)
        positions = random.integers(-reach // 2, reach, random.integers(1, 5))
        data[positions] = random.choice([0, 1, 255, *random.integers(0, 256, 3)], len(positions))
        try:
            pixels = decode(data, "any", adjust_orientation=False)
        except ImageError:
            continue
        header = read_header(data)
        assert pixels.shape == (header.height, header.width, header.channels)
    assert capfd.readouterr().err == ""
