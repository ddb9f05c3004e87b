"""An image is turned wherever Pillow's exif_transpose finds an orientation, and nowhere else."""

import io
import struct
import zlib

import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageOps
from support.check import check_operator
from support.image_files import ordinary_files, picture, png_chunk, save, save_oriented
from support.samples import calling

ATTRIBUTE = b'<x:xmpmeta><rdf:Description tiff:Orientation="6"/></x:xmpmeta>'
ELEMENT = b"<x:xmpmeta><tiff:Orientation>8</tiff:Orientation></x:xmpmeta>"
XMP_KEY, RAW_KEY = b"XML:com.adobe.xmp\0", b"Raw profile type exif\0"


def exif(orientation=None):
    tags = Image.Exif()
    tags[305] = "a camera"
    if orientation is not None:
        tags[274] = orientation
    return tags.tobytes()


def raw_profile(orientation):
    block = exif(orientation)
    return f"\nexif\n{len(block):8}\n{block[:36].hex()}\n{block[36:].hex()}\n".encode()


def png(*chunks, after_pixels=False):
    data = save(picture(), "PNG")
    position = data.index(b"IEND" if after_pixels else b"IDAT") - 4
    return data[:position] + b"".join(png_chunk(*chunk) for chunk in chunks) + data[position:]


def jpeg(*bodies):
    data = save(picture(), "JPEG")
    return data[:2] + b"".join(b"\xff\xe1" + struct.pack(">H", len(body) + 2) + body for body in bodies) + data[2:]


def with_metadata(format, xmp, orientation):
    if format == "TIFF":
        return save(picture(), format, tiffinfo={700: xmp} | ({} if orientation is None else {274: orientation}))
    return save(picture(), format, xmp=xmp, exif=exif(orientation))


PNG_CHUNKS = {
    "attribute in iTXt": (b"iTXt", XMP_KEY + b"\0\0\0\0" + ATTRIBUTE),
    "element in packed iTXt": (b"iTXt", XMP_KEY + b"\1\0en\0key\0" + zlib.compress(ELEMENT)),
    "element in tEXt": (b"tEXt", XMP_KEY + ELEMENT),
    "attribute in zTXt": (b"zTXt", XMP_KEY + b"\0" + zlib.compress(ATTRIBUTE)),
    "raw profile in tEXt": (b"tEXt", RAW_KEY + raw_profile(5)),
    "raw profile in zTXt": (b"zTXt", RAW_KEY + b"\0" + zlib.compress(raw_profile(6))),
    "raw profile in iTXt": (b"iTXt", RAW_KEY + b"\0\0\0\0" + raw_profile(7)),
    "EXIF in tEXt": (b"tEXt", b"exif\0" + exif(3)),
    "eXIf": (b"eXIf", exif(6)[6:]),
}
IN_JPEG = b"http://ns.adobe.com/xap/1.0/\0"
TURNED = {
    **{f"PNG {name}": png(chunk) for name, chunk in PNG_CHUNKS.items()},
    **{f"PNG late {name}": png(chunk, after_pixels=True) for name, chunk in PNG_CHUNKS.items()},
    **{f"{format} attribute": with_metadata(format, ATTRIBUTE, None) for format in ("JPEG", "WEBP", "TIFF", "AVIF")},
    **{f"{format} element": with_metadata(format, ELEMENT, None) for format in ("JPEG", "WEBP", "TIFF", "AVIF")},
    **{f"{format} EXIF wins": with_metadata(format, ELEMENT, 2) for format in ("JPEG", "WEBP", "TIFF", "AVIF")},
    "progressive JPEG": save(picture(), "JPEG", xmp=ATTRIBUTE, progressive=True),
    "JPEG with XMP first": jpeg(IN_JPEG + ELEMENT, exif(6)),
    "JPEG with the name twice": jpeg(IN_JPEG + b"tiff:Orientation is " + ELEMENT),
    "JPEG with a doubled prefix": jpeg(b"Exif\0\0" + exif(6)),
    "JPEG with EXIF in two parts": jpeg(exif(6)[:14], b"Exif\0\0" + exif(6)[14:]),
}
UPRIGHT = {
    **{f"{format} EXIF says upright": with_metadata(format, ELEMENT, 1) for format in ("JPEG", "WEBP", "TIFF")},
    "JPEG with an invalid tag": with_metadata("JPEG", ELEMENT, 0),
    "JPEG with an invalid digit": jpeg(IN_JPEG + ELEMENT.replace(b"8", b"9")),
    "JPEG whose XMP is cut": jpeg(IN_JPEG + b'tiff:Orientation="'),
    "PNG EXIF says upright": png((b"eXIf", exif(1)[6:]), PNG_CHUNKS["element in tEXt"]),
    "PNG comment": png((b"tEXt", b"Comment\0" + ELEMENT)),
    "PNG with broken text": png((b"zTXt", XMP_KEY + b"\0broken")),
}
FILES = TURNED | UPRIGHT


def pillow(data):
    return np.array(ImageOps.exif_transpose(Image.open(io.BytesIO(data))).convert("RGB"))


@pytest.mark.parametrize("name", FILES)
def test_the_codecs_agree_with_pillow(decode, read_header, name):
    assert (read_header(FILES[name]).orientation > 1) == (name in TURNED)
    np.testing.assert_array_equal(decode(FILES[name]), pillow(FILES[name]))


def test_the_operators_agree_with_pillow():
    def samples(name, **arguments):
        return check_operator(calling(name, **arguments), [*FILES.values()], empty=False, dali=None)[0].samples

    corners = samples("decoders.image_crop", crop=[11, 20], crop_pos_x=1, crop_pos_y=0)
    results = zip(FILES, samples("decoders.image"), samples("peek_image_shape"), corners, strict=True)
    for name, whole, shape, corner in results:
        expected = pillow(FILES[name])
        np.testing.assert_array_equal(whole, expected, name)
        np.testing.assert_array_equal(corner, expected[:11, -20:], name)
        assert tuple(shape) == expected.shape, name


def test_a_raw_profile_that_is_not_hexadecimal_counts_as_upright(decode):
    np.testing.assert_array_equal(decode(png((b"tEXt", RAW_KEY + b"\nexif\n4\n\xffzz"))), picture())


@pytest.mark.parametrize("orientation", range(1, 9))
def test_jpeg_xl(decode, orientation):
    data = imagecodecs.jpegxl_encode_jpeg(save_oriented("JPEG", orientation, quality=90))
    np.testing.assert_array_equal(decode(data), imagecodecs.jpegxl_decode(data))
    assert np.abs(decode(data) - picture().astype(int)).mean() < 4
    stored = imagecodecs.jpegxl_decode(data, keeporientation=True).astype(int)
    np.testing.assert_allclose(decode(data, adjust_orientation=False), stored, atol=1)  # dithered another way up


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("turns", range(4))
def test_heic(decode, turns, axis):
    import pi_heif

    data = bytearray(ordinary_files()["heic_exif_5.heic"])
    data[data.index(b"irot") + 4], data[data.index(b"imir") + 4] = turns, axis
    np.testing.assert_array_equal(decode(data), np.array(pi_heif.open_heif(io.BytesIO(data))))
    assert np.abs(decode(data, adjust_orientation=False) - picture().swapaxes(0, 1).astype(int)).mean() < 2
