"""The suffixes of the files that the decoders take."""

from collections.abc import Iterable

_IMAGES = (
    "jpg jpeg png bmp tif tiff pnm ppm pgm pbm jp2 webp "
    "gif avif apng dib j2c j2k jfi jfif jif jpc jpe jpf jpx mpo pjpeg heic heif hif jxl"
)
_SOUNDS = (
    "flac ogg wav mp3 mp2 opus oga m4a m4b aac webm weba mka wma aif aiff aifc au snd caf w64 rf64 bwf wave sph voc"
)
_VIDEOS_WITH_SOUND = "mp4 m4v mov 3gp mkv avi asf wmv flv ts mts m2ts"

IMAGE_SUFFIXES = tuple(_IMAGES.split())
SOUND_SUFFIXES = tuple(_SOUNDS.split())
VIDEO_WITH_SOUND_SUFFIXES = tuple(_VIDEOS_WITH_SOUND.split())
DECODED_SUFFIXES = frozenset(IMAGE_SUFFIXES + SOUND_SUFFIXES + VIDEO_WITH_SOUND_SUFFIXES)
# Those that every version lists. A stored state may have been made from a listing that had no others.
FIRST_SUFFIXES = frozenset(IMAGE_SUFFIXES).difference(["heic", "heif", "hif", "jxl"]).union(["flac", "ogg", "wav"])


def patterns_for(suffixes: Iterable[str]) -> tuple[str, ...]:
    return tuple(f"*.{suffix}" for suffix in suffixes)
