import imagecodecs
import numpy as np
import pytest
from support.check import DALI, EXACT, Tolerance, assert_close, check_operator
from support.image_files import HEIGHT, WIDTH, damaged_files, ordinary_files, picture
from support.pipelines import Data, run
from support.samples import assert_refused, calling, noise

from stoker import types

FILES = ordinary_files()
MIXED = [
    FILES[name]
    for name in (
        *("jpeg_420.jpg", "png_rgba.png", "jpeg_gray.jpg", "png_16bit_rgb.png", "jpeg_progressive.jpg"),
        *("jpeg_exif_6.jpg", "tiff_exif_6.tif", "webp_lossy.webp", "jpeg_cmyk.jpg"),
    )
]


def check_decoder(graph, files=MIXED, **options):
    return check_operator(graph, files, empty=False, **options)[0].samples


def decoded(files, **arguments):
    return run(calling("decoders.image", **arguments), files)[0].samples


def test_every_format_in_one_batch():
    for name, sample in zip(FILES, check_decoder(calling("decoders.image"), [*FILES.values()], dali=None), strict=True):
        assert sample.shape == (HEIGHT, WIDTH, 3), name
        if "gray" not in name and "1bit" not in name:
            assert np.abs(sample - picture().astype(int)).mean() < 5, name


@pytest.mark.parametrize(
    ("color", "dtype"),
    [
        *(("BGR", dtype) for dtype in ("UINT8", "INT8", "FLOAT")),
        *(("RGB", dtype) for dtype in ("UINT16", "INT16", "UINT32", "INT32")),
        *(("YCbCr", dtype) for dtype in ("UINT8", "INT8", "UINT16", "FLOAT")),
        ("GRAY", "UINT8"),
    ],
)
def test_colours_and_types(color, dtype):
    graph = calling("decoders.image", output_type=getattr(types, color), dtype=getattr(types, dtype))
    check_decoder(graph, dali=EXACT if color in ("RGB", "BGR") else DALI)


@pytest.mark.parametrize("dtype", [types.FLOAT, types.FLOAT16, types.FLOAT64])
def test_floats_span_zero_to_one(dtype):
    found = check_decoder(calling("decoders.image", dtype=dtype, output_type=types.GRAY), MIXED[:3], dali=None)
    expected = [(s / 255).astype(types.to_numpy_type(dtype)) for s in decoded(MIXED[:3], output_type=types.GRAY)]
    assert_close([Data(found)], [Data(expected)], Tolerance(0, 1e-6))


@pytest.mark.parametrize("dtype", [types.UINT8, types.UINT16])
def test_any_data_keeps_the_channels(dtype):
    bands = noise((5, 6, 7))
    files = [
        *MIXED[:3],
        FILES["png_gray_alpha.png"],
        imagecodecs.tiff_encode(bands, photometric="minisblack", planarconfig="contig", extrasample=0),
    ]
    # Not against DALI, which writes beyond its buffer for a gray JPEG.
    found = check_decoder(calling("decoders.image", output_type=types.ANY_DATA, dtype=dtype), files, dali=None)
    assert [sample.shape[2] for sample in found] == [3, 4, 1, 2, 7]
    np.testing.assert_array_equal(found[-1], bands.astype(int) * (257 if dtype == types.UINT16 else 1))


@pytest.mark.parametrize("adjust", [True, False])
def test_a_window_is_placed_after_orientation(adjust):
    files = [*(FILES[f"jpeg_exif_{turn}.jpg"] for turn in range(1, 9)), FILES["png_exif_6.png"]]
    graph = calling("decoders.image_crop", crop=[11, 20], crop_pos_x=1, crop_pos_y=0, adjust_orientation=adjust)
    whole = decoded(files, adjust_orientation=adjust)
    assert whole[-1].shape[:2] == ((HEIGHT, WIDTH) if adjust else (WIDTH, HEIGHT))
    np.testing.assert_array_equal(check_decoder(graph, files, dali=EXACT), [sample[:11, -20:] for sample in whole])


@pytest.mark.parametrize("arguments", [{}, {"dtype": types.FLOAT}, {"output_type": types.YCbCr}], ids=str)
def test_a_slice_equals_that_part_of_the_whole(arguments):
    found = check_decoder(calling("decoders.image_slice", start=[17, 3], shape=[9, 20], **arguments))
    np.testing.assert_array_equal(found, [sample[3:23, 17:26] for sample in decoded(MIXED, **arguments)])


@pytest.mark.parametrize("dtype", [types.UINT8, types.FLOAT])
def test_an_empty_slice(dtype):
    found = check_decoder(calling("decoders.image_slice", start=[5, 3], shape=[0, 4], dtype=dtype), dali=None)
    assert {sample.shape for sample in found} == {(4, 0, 3)}


def test_a_random_crop_is_a_part_of_the_whole():
    found = check_decoder(calling("decoders.image_random_crop"), dali=None)
    assert len({sample.shape for sample in found}) > 4
    for part, whole in zip(found, decoded(MIXED), strict=True):
        windows = np.lib.stride_tricks.sliding_window_view(whole, part.shape)
        assert (windows == part).all(axis=(3, 4, 5)).any()


@pytest.mark.parametrize(
    "arguments",
    [{}, {"image_type": types.GRAY, "dtype": types.FLOAT}, {"adjust_orientation": False, "dtype": types.INT32}],
    ids=str,
)
def test_peeking(arguments):
    shapes = check_decoder(calling("peek_image_shape", **arguments), dali=EXACT)
    assert shapes[0].tolist() == [HEIGHT, WIDTH, 1 if "image_type" in arguments else 3]


@pytest.mark.parametrize("adjust", [True, False])
def test_peeking_agrees_with_decoding(adjust):
    files = [*FILES.values()]
    (shapes,) = run(calling("peek_image_shape", image_type=types.ANY_DATA, adjust_orientation=adjust), files)
    expected = decoded(files, output_type=types.ANY_DATA, adjust_orientation=adjust)
    assert [tuple(shape) for shape in shapes.samples] == [sample.shape for sample in expected]


@pytest.mark.parametrize("graph", [calling("decoders.image"), calling("decoders.image", dtype=types.FLOAT)])
@pytest.mark.parametrize("name", ["empty.jpg", "html_404.jpg", "truncated_jpeg_420.jpg", "truncated_png_rgb.png"])
def test_a_bad_file_is_named(graph, name):
    data, cause = damaged_files()[name]
    assert_refused(graph, [MIXED[1], MIXED[0], data], saying=f"cannot decode sample 2: .*{cause}")


def test_bad_arguments():
    assert_refused(calling("decoders.image"), [noise((4, 4, 3))], saying="the bytes of image files")
    assert_refused(calling("decoders.image", dtype=types.INT64), MIXED, saying="'dtype' must be one of")
    assert_refused(calling("decoders.image_crop", crop=[40, 9]), MIXED, saying="out of bounds for sample 0.*padding")
    wide = imagecodecs.png_encode(noise((1, 300)))
    assert_refused(calling("peek_image_shape", dtype=types.UINT8), [wide], saying="must fit.*UINT8")
