"""Image files made in memory: one for each way that data sets store a picture, and one for each accident.

Every ordinary file shows `picture()` once its orientation is applied. Names say where it differs: "gray" files
show its luma and "1bit" files that luma thresholded.
"""

import functools
import gzip
import io
import struct
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import Image

HEIGHT, WIDTH = 37, 53
FIXTURES = Path(__file__).parents[1] / "fixtures" / "images"  # of picture(), in forms that we cannot write here
_STORED_AS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def picture():
    """Smooth enough to survive lossy coding, and unlike any flip of itself or swap of its channels."""
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    smooth = np.dstack([20 + 4 * x, 230 - 5 * y, 110 + 70 * np.sin(x / 9 + y / 13)])
    return (smooth + np.random.default_rng(0).integers(0, 5, (HEIGHT, WIDTH, 1))).astype(np.uint8)


def alpha():
    return np.broadcast_to(np.linspace(60, 255, WIDTH).astype(np.uint8), (HEIGHT, WIDTH))


def save(image, format, **options):
    stream = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image.copy()).save(stream, format, **options)
    return stream.getvalue()


def save_oriented(format, orientation, **options):
    image = Image.fromarray(picture())
    exif = Image.Exif()
    exif[274] = orientation
    return save(image.transpose(_STORED_AS[orientation]) if orientation > 1 else image, format, exif=exif, **options)


def png_chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def rgb_png(height, width, scanlines, interlaced=False):
    header = png_chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, interlaced))
    return b"\x89PNG\r\n\x1a\n" + header + png_chunk(b"IDAT", zlib.compress(scanlines)) + png_chunk(b"IEND", b"")


def bmp(height, width, bits, body, compression=0, table=b""):
    start = 54 + len(table)
    info = struct.pack("<IiiHHI20x", 40, width, height, 1, bits, compression)
    return struct.pack("<2sI4xI", b"BM", start + len(body), start) + info + table + body


def tiff(tags, body):
    """A TIFF of one strip, whose tags each hold one number."""
    tags = {273: 8, 279: len(body)} | tags
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in sorted(tags.items()))
    return b"II*\0" + struct.pack("<I", 8 + len(body)) + body + struct.pack("<H", len(tags)) + entries + bytes(4)


def with_jpeg_size(data, height, width):
    position = data.index(b"\xff\xc0") + 5
    return data[:position] + struct.pack(">HH", height, width) + data[position + 4 :]


def _widen(pixels, bits):
    return np.round(pixels * ((2**bits - 1) / 255)).astype(np.uint16)


def _jpeg_files(rgb, gray, cmyk):
    plain = save(rgb, "JPEG", quality=90)
    inverted_cmyk = 255 - np.array(cmyk)
    thumbnail = b"Exif\0\0II*\0\x08\0\0\0" + bytes(6) + save(rgb[:8, :8], "JPEG")
    encode = imagecodecs.jpeg8_encode
    return {
        "jpeg_420.jpg": plain,
        "jpeg_422.jpg": save(rgb, "JPEG", quality=90, subsampling=1),
        "jpeg_444.jpg": save(rgb, "JPEG", quality=90, subsampling=0),
        "jpeg_411.jpg": encode(rgb, 90, subsampling="411"),
        "jpeg_440.jpg": encode(rgb, 90, subsampling="440"),
        "jpeg_gray.jpg": save(gray, "JPEG", quality=90),
        "jpeg_rgb_coded.jpg": save(rgb, "JPEG", quality=90, keep_rgb=True),
        "jpeg_cmyk.jpg": save(cmyk, "JPEG", quality=90),
        "jpeg_ycck.jpg": encode(inverted_cmyk, 90, colorspace="CMYK", outcolorspace="YCCK"),
        "jpeg_optimized.jpg": save(rgb, "JPEG", quality=90, optimize=True),
        "jpeg_progressive.jpg": save(rgb, "JPEG", quality=90, progressive=True),
        "jpeg_restart.jpg": save(rgb, "JPEG", quality=90, restart_marker_blocks=2),
        "jpeg_thumbnail.jpg": save(rgb, "JPEG", quality=90, exif=thumbnail),
        "jpeg_missing_eoi.jpg": plain[:-2],
        "jpeg_trailing_bytes.jpg": plain + b"\xff\xd8 trailing bytes",
        "jpeg_dnl.jpg": with_jpeg_size(plain, 0, WIDTH)[:-2] + struct.pack(">HHHH", 0xFFDC, 4, HEIGHT, 0xFFD9),
        "jpeg_12bit.jpg": encode(_widen(rgb, 12), 90, bitspersample=12),
        "jpeg_lossless.jpg": encode(rgb, lossless=True, colorspace="RGB", outcolorspace="RGB"),
        "jpeg_lossless_14bit_gray.jpg": encode(_widen(gray, 14), lossless=True, bitspersample=14),
        **{f"jpeg_exif_{turn}.jpg": save_oriented("JPEG", turn, quality=90) for turn in range(1, 9)},
    }


def _png_files(rgb, gray, rgba, bilevel, palette):
    passes = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)]
    interlaced = b"".join(b"\0" + row.tobytes() for y, x, dy, dx in passes for row in rgb[y::dy, x::dx])
    return {
        "png_rgb.png": save(rgb, "PNG"),
        "png_named.JPEG": save(rgb, "PNG"),
        "png_rgba.png": save(rgba, "PNG"),
        "png_gray.png": save(gray, "PNG"),
        "png_gray_alpha.png": save(np.dstack([gray, alpha()]), "PNG"),
        "png_1bit.png": save(bilevel, "PNG"),
        "png_palette.png": save(palette, "PNG"),
        "png_palette_trns.png": save(palette, "PNG", transparency=3),
        "png_16bit_gray.png": imagecodecs.png_encode(_widen(gray, 16) ^ 0x55),
        "png_16bit_rgb.png": imagecodecs.png_encode(_widen(rgb, 16) ^ 0x55),
        "png_interlaced.png": rgb_png(HEIGHT, WIDTH, interlaced, interlaced=True),
        "png_animated.png": save(rgb, "PNG", save_all=True, append_images=[Image.fromarray(~rgb)]),
        "png_exif_6.png": save_oriented("PNG", 6),
    }


def _tiff_files(rgb, gray, rgba, bilevel, palette, cmyk):
    encode, jpeg = imagecodecs.tiff_encode, save(rgb, "JPEG", quality=90)
    premultiplied = np.dstack([np.round(rgb * (alpha()[..., None] / 255)), alpha()]).astype(np.uint8)
    return {
        "tiff_raw.tif": save(rgb, "TIFF"),
        "tiff_lzw.tif": save(rgb, "TIFF", compression="tiff_lzw"),
        "tiff_packbits.tif": save(rgb, "TIFF", compression="packbits"),
        "tiff_jpeg.tif": save(rgb, "TIFF", compression="jpeg", quality=90),
        "tiff_jpeg_gray.tif": save(gray, "TIFF", compression="jpeg", quality=90),
        "tiff_jpeg_cmyk.tif": save(cmyk, "TIFF", compression="jpeg", quality=90),
        "tiff_jpeg_ycbcr.tif": save(Image.fromarray(rgb).convert("YCbCr"), "TIFF", compression="jpeg", quality=90),
        "tiff_jpeg_exif_7.tif": save_oriented("TIFF", 7, compression="jpeg", quality=90),
        "tiff_1bit_group4.tif": save(bilevel, "TIFF", compression="group4"),
        "tiff_rgba.tif": save(rgba, "TIFF"),
        "tiff_jpeg_rgba.tif": save(rgba, "TIFF", compression="jpeg", quality=100),
        "tiff_old_jpeg.tif": tiff({256: WIDTH, 257: HEIGHT, 258: 8, 259: 6, 262: 6, 513: 8, 514: len(jpeg)}, jpeg),
        "tiff_premultiplied_rgba.tif": encode(premultiplied, photometric="rgb", extrasample="assocalpha"),
        "tiff_lab.tif": save(Image.fromarray(rgb).convert("LAB"), "TIFF"),
        "tiff_gray_alpha.tif": save(np.dstack([gray, alpha()]), "TIFF"),
        "tiff_cmyk.tif": save(cmyk, "TIFF"),
        "tiff_palette.tif": save(palette, "TIFF"),
        "tiff_two_pages.tif": save(rgb, "TIFF", save_all=True, append_images=[Image.new("L", (1, 1))]),
        "tiff_exif_6.tif": save_oriented("TIFF", 6),
        "tiff_bigtiff.tif": encode(rgb, bigtiff=True, photometric="rgb"),
        "tiff_tiled.tif": encode(rgb, tile=(16, 32), photometric="rgb", compression="deflate"),
        "tiff_planar.tif": encode(np.moveaxis(rgb, 2, 0).copy(), photometric="rgb", planarconfig="separate"),
        "tiff_gray_miniswhite.tif": encode(~gray, photometric="miniswhite"),
        "tiff_16bit_gray.tif": save(Image.frombytes("I;16B", (WIDTH, HEIGHT), gray.repeat(2).tobytes()), "TIFF"),
        "tiff_16bit_rgb.tif": encode(_widen(rgb, 16) ^ 0x55, photometric="rgb"),
        "tiff_float_gray.tif": encode(gray / np.float32(255)),
    }


def _bmp_files(rgb, gray, rgba, bilevel, palette):
    table = np.pad(np.reshape(palette.getpalette(), (-1, 3))[:, ::-1], ((0, 0), (0, 1))).astype(np.uint8).tobytes()
    runs = b"".join(bytes([1, row[0], 0, WIDTH - 1, *row[1:], 0, 0]) for row in np.array(palette)[::-1])
    red, green, blue = np.moveaxis(rgb[::-1].astype("<u2"), 2, 0)
    rgb565 = np.pad(red >> 3 << 11 | green >> 2 << 5 | blue >> 3, ((0, 0), (0, WIDTH % 2))).tobytes()
    top_down = np.pad(rgb[..., ::-1].reshape(HEIGHT, -1), ((0, 0), (0, -3 * WIDTH % 4))).tobytes()
    return {
        "bmp_rgb.bmp": save(rgb, "BMP"),
        "bmp_rgba.bmp": save(rgba, "BMP"),
        "bmp_gray.bmp": save(gray, "BMP"),
        "bmp_1bit.bmp": save(bilevel, "BMP"),
        "bmp_palette.bmp": save(palette, "BMP"),
        "bmp_rle8.bmp": bmp(HEIGHT, WIDTH, 8, runs + b"\0\1", 1, table),
        "bmp_565.bmp": bmp(HEIGHT, WIDTH, 16, rgb565, 3, struct.pack("<3I", 0xF800, 0x7E0, 0x1F)),
        "bmp_top_down.bmp": bmp(-HEIGHT, WIDTH, 24, top_down),
    }


def _pnm_files(rgb, gray, bilevel):
    def text(magic, values, peak=""):
        return f"{magic}\n# a comment\n{WIDTH} {HEIGHT}\n{peak}\n{' '.join(map(str, values.ravel()))}\n".encode()

    return {
        "pnm_1bit.pbm": save(bilevel, "PPM"),
        "pnm_gray.pgm": save(gray, "PPM"),
        "pnm_rgb.ppm": save(rgb, "PPM"),
        "pnm_10bit.ppm": b"P6 %d %d 1023\n" % (WIDTH, HEIGHT) + _widen(rgb, 10).astype(">u2").tobytes(),
        "pnm_ascii_1bit.pbm": text("P1", 1 - bilevel),
        "pnm_ascii_gray.pgm": text("P2", gray, 255),
        "pnm_ascii.ppm": text("P3", rgb, 255),
    }


@functools.cache
def _ordinary_files():
    rgb = picture()
    image = Image.fromarray(rgb)
    gray = np.array(image.convert("L"))
    rgba, bilevel, palette = np.dstack([rgb, alpha()]), gray > 127, image.quantize(256)
    black = (255 - rgb.max(axis=2, keepdims=True)) // 2
    cmyk = Image.frombytes("CMYK", image.size, np.dstack([255 - rgb / (1 - black / 255), black]).astype("u1").tobytes())
    animated = {"save_all": True, "append_images": [Image.fromarray(~rgb)]}
    avif = {"quality": 90, "speed": 10, "max_threads": 1}
    jxl = functools.partial(imagecodecs.jpegxl_encode, effort=2, numthreads=1)
    files = {
        **_jpeg_files(rgb, gray, cmyk),
        **_png_files(rgb, gray, rgba, bilevel, palette),
        **_tiff_files(rgb, gray, rgba, bilevel, palette, cmyk),
        **_bmp_files(rgb, gray, rgba, bilevel, palette),
        **_pnm_files(rgb, gray, bilevel),
        "gif_still.gif": save(palette, "GIF", interlace=False),
        "gif_interlaced.gif": save(palette, "GIF", interlace=True),
        "gif_transparent.gif": save(palette, "GIF", transparency=3),
        "gif_animated.gif": save(palette, "GIF", **animated),
        "webp_lossy.webp": save(rgb, "WEBP", quality=90),
        "webp_lossy_alpha.webp": save(rgba, "WEBP", quality=90),
        "webp_lossless.webp": save(rgb, "WEBP", lossless=True),
        "webp_lossless_alpha.webp": save(rgba, "WEBP", lossless=True),
        "webp_animated.webp": save(rgb, "WEBP", lossless=True, **animated),
        "webp_exif_6.webp": save_oriented("WEBP", 6, lossless=True),
        "avif_rgb.avif": save(rgb, "AVIF", **avif),
        "avif_rgba.avif": save(rgba, "AVIF", **avif),
        "avif_gray.avif": save(gray, "AVIF", subsampling="4:0:0", **avif),
        "avif_10bit.avif": imagecodecs.avif_encode(_widen(rgb, 10), 90, speed=10, bitspersample=10, numthreads=1),
        "avif_animated.avif": save(rgb, "AVIF", **avif, **animated),
        "avif_exif_6.avif": save_oriented("AVIF", 6, **avif),
        "jxl_lossy.jxl": jxl(rgb, distance=1),
        "jxl_lossless_rgba.jxl": jxl(rgba, lossless=True, usecontainer=True),
        "jxl_gray_alpha.jxl": jxl(np.dstack([gray, alpha()]), lossless=True),
        "jxl_10bit.jxl": jxl(_widen(rgb, 10), lossless=True, bitspersample=10),
        "jxl_16bit_gray.jxl": jxl(_widen(gray, 16), lossless=True),
        "jxl_float.jxl": jxl(rgb / np.float32(255), lossless=True),
        "jxl_animated.jxl": jxl(np.stack([rgb, ~rgb]), lossless=True),
        "jxl_exif_6.jxl": imagecodecs.jpegxl_encode_jpeg(save_oriented("JPEG", 6, quality=90)),
        **{path.name: path.read_bytes() for path in sorted(FIXTURES.iterdir())},
        "jp2_lossless.jp2": save(rgb, "JPEG2000"),
        "jp2_lossy.jp2": save(rgb, "JPEG2000", irreversible=True),
        "jp2_rgba.jp2": save(rgba, "JPEG2000"),
        "jp2_cmyk.jp2": save(cmyk, "JPEG2000"),
        "jp2_12bit_gray.jp2": imagecodecs.jpeg2k_encode(_widen(gray, 12), bitspersample=12),
        "jp2_codestream.j2k": save(rgb, "JPEG2000", no_jp2=True),
        "jp2_tiled.j2k": save(rgb, "JPEG2000", no_jp2=True, tile_size=(32, 32)),
    }
    return {name: bytes(data) for name, data in files.items()}


def ordinary_files():
    """File contents by name. All must decode."""
    return dict(_ordinary_files())


def damaged_files():
    """By name, a file's contents and a regular expression for the cause of its refusal."""
    files = _ordinary_files()
    jpeg = files["jpeg_420.jpg"]
    too_large = r"60000x60000 .*limit.*STOKER_MAX_IMAGE_PIXELS"
    cut = {
        "jpeg_420.jpg": "JPEG",
        "jpeg_progressive.jpg": "JPEG",
        "png_rgb.png": "PNG",
        "bmp_rgb.bmp": "BMP",
        "gif_still.gif": "GIF",
        "tiff_cmyk.tif": "TIFF",
        "webp_lossy.webp": "WebP",
        "avif_rgb.avif": "AVIF",
        "jp2_lossless.jp2": "JPEG 2000",
        "pnm_rgb.ppm": "PNM",
        "heic_rgba.heic": "HEIC",
        "jxl_lossy.jxl": "JPEG XL",
    }
    return {
        "empty.jpg": (b"", "the file is empty"),
        "zeros.jpg": (bytes(4096), "only zeros"),
        "html_404.jpg": (b"\n<!DOCTYPE html>\n<html><h1>404 Not Found</h1></html>", "an HTML page, not an image"),
        "xml_error.jpg": (b'<?xml version="1.0"?><Error><Code>AccessDenied</Code></Error>', "an XML document"),
        "json_error.jpg": (b'{"error": "rate limited"}', "JSON text"),
        "text.jpg": (b"BMW photographs were removed\n", "text, not an image.*BMW photographs"),
        "macos_sidecar.jpg": (b"\0\x05\x16\x07\0\x02\0\0Mac OS X        " + bytes(60), "macOS AppleDouble"),
        "lfs_pointer.jpg": (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "Git LFS pointer"),
        "zip.jpg": (b"PK\x05\x06" + bytes(18), "a zip archive"),
        "gzip.jpg": (gzip.compress(jpeg, mtime=0), "a gzip archive"),
        "pdf.jpg": (b"%PDF-1.7\n", "a PDF document"),
        "photoshop.jpg": (b"8BPS\0\1" + bytes(20), "Photoshop.*convert it"),
        "svg.png": (b'<?xml version="1.0"?>\n<svg width="1"/>', "SVG.*convert it"),
        "unknown.jpg": (bytes(range(0x90, 0xD0)), "no known image format.*90 91 92"),
        "header_60000x60000.jpg": (with_jpeg_size(jpeg, 60000, 60000), too_large),
        "header_60000x60000.png": (rgb_png(60000, 60000, bytes(100)), too_large),
        "truncated_header.jpg": (jpeg[:100], "the JPEG data is truncated"),
        **{
            f"truncated_{name}": (files[name][: len(files[name]) * 3 // 4], f"the {format} data is truncated")
            for name, format in cut.items()
        },
    }
