"""With allow_truncated, a cut file gives what Pillow gives with LOAD_TRUNCATED_IMAGES. Without, the error says so."""

import io
import re
import zlib

import numpy as np
import pytest
from PIL import Image, ImageFile, ImageOps
from support import jpegs
from support.check import check_operator
from support.image_files import damaged_files, ordinary_files
from support.pipelines import run
from support.samples import calling

import stoker.dynamic as ndd
from stoker import types
from stoker._codecs import ImageError
from stoker.errors import SampleError

FILES = ordinary_files()
REMEDY = "allow_truncated=True"
READ_IN_PART = [
    *("jpeg_420.jpg", "jpeg_gray.jpg", "jpeg_restart.jpg", "jpeg_exif_6.jpg", "jpeg_lossless.jpg"),
    *("png_rgb.png", "png_rgba.png", "png_gray_alpha.png", "png_1bit.png", "png_palette.png", "png_interlaced.png"),
    *("png_16bit_rgb.png", "png_exif_6.png", "gif_still.gif", "gif_interlaced.gif", "gif_transparent.gif"),
    *("bmp_rgb.bmp", "bmp_rgba.bmp", "bmp_palette.bmp", "bmp_1bit.bmp", "bmp_top_down.bmp"),
    *("pnm_1bit.pbm", "pnm_gray.pgm", "pnm_rgb.ppm", "jp2_tiled.j2k"),
    *("tiff_raw.tif", "tiff_rgba.tif", "tiff_cmyk.tif", "tiff_palette.tif", "tiff_exif_6.tif"),
]


def cut(data, share):
    return data[: int(len(data) * share)]


def pillow(data, mode="RGB"):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
        return np.array(ImageOps.exif_transpose(Image.open(io.BytesIO(data))).convert(mode))


def broken_jpegs():
    """Cut, with each ending that is found in the wild, and with a hole."""
    pixels = jpegs.picture(60, 75)
    for options in ({}, {"progressive": True}, {"restart_marker_rows": 1}, {"orientation": 6, "subsampling": 0}):
        data = jpegs.encode(pixels, quality=90, **options)
        scans = [found.end() for found in re.finditer(b"\xff\xda", data)]
        for end in (scans[len(scans) // 2] + 60, len(data) - 90):
            yield from (data[:end], data[:end] + b"\xff\xd9", data[:end] + bytes(2000))
        yield data[:-400] + data[-100:]


@pytest.mark.parametrize("share", [0.7, 0.85])
@pytest.mark.parametrize("name", READ_IN_PART)
def test_a_cut_file_gives_what_pillow_gives(decode, name, share):
    data = cut(FILES[name], share)
    with pytest.raises(ImageError, match=f"truncated.*{REMEDY}"):
        decode(data)
    tolerance = name in ("tiff_cmyk.tif", "tiff_palette.tif")  # rounded another way, when whole too
    np.testing.assert_allclose(decode(data, allow_truncated=True), pillow(data).astype(int), atol=tolerance)
    assert not ImageFile.LOAD_TRUNCATED_IMAGES


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", FILES)
def test_the_remedy_is_named_where_it_works(decode, capfd, name):
    whole = decode(FILES[name], "any")
    np.testing.assert_array_equal(decode(FILES[name], "any", allow_truncated=True), whole)
    for size in range(20, len(FILES[name]), len(FILES[name]) // 25):
        data = FILES[name][:size]
        try:
            decode(data)
        except ImageError as error:
            if REMEDY in str(error):
                assert decode(data, "any", allow_truncated=True).shape == whole.shape
            else:
                with pytest.raises(ImageError, match=r"truncated$"):
                    decode(data, allow_truncated=True)
    assert capfd.readouterr().err == ""


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", READ_IN_PART)
def test_mutations_raise_only_image_errors(decode, name):
    random = np.random.default_rng(zlib.crc32(name.encode()))
    for _ in range(40):
        data = np.frombuffer(cut(FILES[name], 0.8), np.uint8).copy()
        data[random.integers(0, min(len(data), 200), 2)] = random.choice([0, 1, 255, random.integers(256)], 2)
        try:
            assert decode(data, allow_truncated=True).shape[2] == 3
        except ImageError as error:
            assert REMEDY not in str(error)


@pytest.mark.parametrize("name", [name for name in damaged_files() if not name.startswith("truncated")])
def test_other_bad_files_stay_bad(decode, name):
    data, cause = damaged_files()[name]
    with pytest.raises(ImageError, match=cause):
        decode(data, allow_truncated=True)


def test_a_progressive_jpeg_cut_within_a_table_gives_its_earlier_scans(decode):
    data = FILES["jpeg_progressive.jpg"]
    table = data.rindex(b"\xff\xc4")
    np.testing.assert_array_equal(decode(data[: table + 9], allow_truncated=True), pillow(data[:table]))


@pytest.mark.parametrize(("name", "mode"), [("png_palette.png", "P"), ("png_16bit_gray.png", "I")])
def test_indices(decode, name, mode):
    data = cut(FILES[name], 0.8)
    np.testing.assert_array_equal(decode(data, "indices", "int32", allow_truncated=True)[..., 0], pillow(data, mode))


def test_every_decoder_on_both_devices():
    files = [*broken_jpegs(), FILES["jpeg_420.jpg"], cut(FILES["png_rgb.png"], 0.6)]

    def samples(name, **arguments):
        graph = calling(f"decoders.{name}", allow_truncated=True, **arguments)
        return check_operator(graph, files, empty=False, dali=None)[0].samples

    results = (
        samples("image"),
        samples("image", dtype=types.UINT16),
        samples("image_crop", crop=[19, 20], crop_pos_x=1, crop_pos_y=1),
        samples("image_slice", start=[17, 18], shape=[9, 15]),
        samples("image_random_crop"),
    )
    for data, whole, wide, corner, middle, part in zip(files, *results, strict=True):
        expected = pillow(data)
        np.testing.assert_array_equal(whole, expected)
        np.testing.assert_array_equal(wide, expected * np.uint16(257))
        np.testing.assert_array_equal(corner, expected[-19:, -20:])
        np.testing.assert_array_equal(middle, expected[18:33, 17:26])
        assert (np.lib.stride_tricks.sliding_window_view(expected, part.shape) == part).all(axis=(3, 4, 5)).any()


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_the_error_for_a_jpeg_names_the_argument(device):
    for data in broken_jpegs():
        with pytest.raises(SampleError, match=REMEDY):
            run(calling("decoders.image"), [data], device=device)


def test_dynamic_mode(tmp_path):
    (path := tmp_path / "cut.jpg").write_bytes(cut(FILES["jpeg_420.jpg"], 0.8))
    np.testing.assert_array_equal(np.asarray(ndd.imread(path, allow_truncated=True)), pillow(path.read_bytes()))
