"""JPEG files in every coding that the CUDA decoder takes, and damaged copies of them."""

import io

import imagecodecs
import numpy as np
from PIL import Image, ImageOps


def picture(height, width, seed=0, noise=25):
    """Smooth colour with grain, so that both short and long codes occur."""
    rng = np.random.default_rng(seed)
    coarse = Image.fromarray(rng.integers(0, 256, (height // 9 + 2, width // 9 + 2, 3), np.uint8))
    smooth = np.asarray(coarse.resize((width, height), Image.BICUBIC))
    return (smooth + rng.normal(0, noise, smooth.shape)).clip(0, 255).astype(np.uint8)


def encode(pixels, orientation=None, **options):
    if options.get("subsampling") in ("411", "440"):
        return bytes(
            imagecodecs.jpeg8_encode(pixels, level=options.get("quality", 90), subsampling=options["subsampling"])
        )
    if orientation:
        options["exif"] = Image.Exif()
        options["exif"][0x112] = orientation
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", **options)
    return file.getvalue()


def decode_with_pillow(data):
    """Pillow's JPEG decoder is libjpeg-turbo."""
    return np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(bytes(data)))).convert("RGB"))


SAMPLINGS = ("4:4:4", "4:2:2", "4:2:0", "411", "440")


def codings():
    files = {}
    for sampling in SAMPLINGS:
        for height, width in ((1, 1), (2, 3), (3, 5), (17, 4), (16, 32), (33, 47), (61, 130)):
            files[f"{sampling} {height}x{width}"] = encode(picture(height, width), subsampling=sampling, quality=92)
    pixels = picture(75, 101, seed=1)
    for orientation in range(2, 9):
        files[f"orientation {orientation}"] = encode(pixels, orientation, subsampling="4:2:0")
    for blocks in (1, 3, 35, 1000):
        files[f"restart every {blocks}"] = encode(
            pixels, restart_marker_blocks=blocks, subsampling="4:2:0", optimize=True
        )
    return files | {
        "gray": encode(pixels[..., 0]),
        "stored as RGB": encode(pixels, keep_rgb=True),
        "quality 100": encode(pixels, quality=100, optimize=True),
        "quality 1": encode(pixels, quality=1),
        "16-bit quantisation": encode(pixels, qtables=[[300] * 64, [400] * 64]),
        "trailing bytes": encode(pixels) + bytes(range(256)),
        "two images": encode(pixels) + encode(picture(40, 40)),
    }


def long_scans():
    """Files that span several thread blocks, some with flat stretches on which decoders fall into step slowly."""
    pixels = picture(260, 330, seed=2)
    framed = np.full((900, 1100, 3), 255, np.uint8)
    framed[300:560, 400:730] = pixels
    # With a coefficient in the last place of every block, there are no end-of-block codes to fall into step on.
    y, x = np.indices((400, 600, 1))[:2]
    dithered = np.uint8((picture(400, 600, noise=0) // 4 + 96 + 25 * (2 * ((x + y) % 2) + y % 2)) // 51 * 51)
    noise = np.random.default_rng(0).integers(0, 256, (120, 200, 3), np.uint8)
    return {
        "dithered": encode(dithered, quality=90, subsampling="4:2:0", optimize=True),
        "noise": encode(noise, quality=100, subsampling="4:2:0"),
        "gray noise": encode(noise[..., 0], quality=100, optimize=True),
        "gray frame": encode(framed[..., 0]),
        "white, with restarts": encode(framed[:280], restart_marker_blocks=1),
        "busy": encode(pixels, quality=97, subsampling="4:4:4", optimize=True),
        "busy, subsampled": encode(pixels, quality=100, subsampling="4:2:0"),
        "restarts": encode(pixels, quality=97, subsampling="4:4:4", restart_marker_blocks=7),
        "one table for all": encode(pixels, quality=95, keep_rgb=True),
        "white frame": encode(framed, quality=96, subsampling="4:4:4", optimize=True),
        "all white": encode(np.full((1300, 1300, 3), 255, np.uint8), subsampling="4:4:4"),
    }


def damaged_copies(data, count, seed):
    """Bit flips in the scan and the header, overwritten and deleted runs, and cuts with and without an end marker."""
    rng = np.random.default_rng(seed)
    scan = data.index(b"\xff\xda")
    for number in range(count):
        copy, place = bytearray(data), int(rng.integers(scan + 14, len(data) - 2))
        match number % 7:
            case 0 | 1:
                copy[place] ^= 1 << rng.integers(8)
            case 2:
                copy[rng.integers(2, scan + 14)] ^= 1 << rng.integers(8)
            case 3:
                copy[place : place + 9] = rng.choice([0, 0xFF, 0xD0, 0xD1, 0x7F], 9).astype(np.uint8).tobytes()
            case 4:
                del copy[place : place + int(rng.integers(1, 40))]
            case 5:
                copy[place:] = b"\xff\xd9"
            case 6:
                del copy[place:]
        yield bytes(copy)
