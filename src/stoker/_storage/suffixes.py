"""The suffixes of the files that the decoders take."""

from collections.abc import Iterable

IMAGE_SUFFIXES = (
    *["jpg", "jpeg", "png", "bmp", "tif", "tiff", "pnm", "ppm", "pgm", "pbm", "jp2", "webp"],
    *["gif", "avif", "apng", "dib", "j2c", "j2k", "jfi", "jfif", "jif", "jpc", "jpe", "jpf", "jpx", "mpo", "pjpeg"],
    *["heic", "heif", "hif", "jxl"],
)
SOUND_SUFFIXES = (
    *["flac", "ogg", "wav", "mp3", "mp2", "opus", "oga", "m4a", "m4b", "aac", "webm", "weba", "mka"],
    *["aif", "aiff", "aifc", "au", "snd", "caf", "w64", "rf64", "bwf", "wave", "sph"],
)
VIDEO_WITH_SOUND_SUFFIXES = ("mp4", "m4v", "mov", "3gp", "mkv")
DECODED_SUFFIXES = frozenset(IMAGE_SUFFIXES + SOUND_SUFFIXES + VIDEO_WITH_SOUND_SUFFIXES)


def patterns_for(suffixes: Iterable[str]) -> tuple[str, ...]:
    return tuple(f"*.{suffix}" for suffix in suffixes)
