"""Opens a video file with PyAV, and words what goes wrong."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, NamedTuple

from stoker import _settings
from stoker._extras import require_module

# Left to itself, FFmpeg would also follow playlists, to other files and to the network.
_FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,nut,mxf,ivf,gif,yuv4mpegpipe,h264,hevc,obu,av1,m4v,mpegvideo,mjpeg,"
    "jpeg_pipe"  # which is what FFmpeg takes most bare MJPEG for
)
_OPTIONS = {"format_whitelist": _FORMATS, "protocol_whitelist": "none"}
# FFmpeg otherwise decodes the first frames whenever it opens a file, which takes twenty times as long.
_WITHOUT_TRIAL = {"codec_whitelist": "none", "probesize": "32"}
_HAVE_FULL_HEADERS = ("mov", "matroska")
_BUFFER_BYTES = 1 << 17
_MOST_PIXELS = 2**31 - 1
_EBML, _SEGMENT = b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67"


class VideoError(Exception):
    """The file itself is bad. The message completes "cannot decode FILE: "."""


def pyav() -> Any:
    return require_module("av", "video", "Decoding video")


@contextmanager
def blaming_file(problem: str) -> Iterator[None]:
    """A damaged file can make FFmpeg ask Python to seek anywhere, hence the last two kinds of error."""
    try:
        yield
    except (pyav().FFmpegError, ValueError, OverflowError) as error:
        raise VideoError(f"{problem} ({getattr(error, 'strerror', None) or error})") from None
    except OSError as error:
        raise VideoError(f"it cannot be read ({error.strerror or error})") from error


class Traits(NamedTuple):
    """What opening a file the first time finds out."""

    format: str
    pixel_format: str
    height: int
    width: int
    reorder_depth: int


class Container:
    """An open file and its main video stream. One thread uses it at a time."""

    def __init__(self, open_file: Callable[[], BinaryIO], traits: Traits | None = None) -> None:
        self._file: Any = None
        self._demuxer: Any = None
        try:
            with blaming_file("it is not a video in a known format, or its header is damaged or missing"):
                self._file = open_file()
                self._open(traits if traits and traits.format in _HAVE_FULL_HEADERS else None)
        except BaseException:
            self.close()
            raise

    def _open(self, known: Traits | None) -> None:
        self._head, self._size = self._file.read(256), self._file.seek(0, 2)
        if not self._size:
            raise VideoError("it is empty")
        self._file.seek(0)
        limit = {"max_pixels": str(min(_settings.MAX_IMAGE_PIXELS.get(), _MOST_PIXELS))}
        options = _OPTIONS | (_WITHOUT_TRIAL if known else {})
        # Tags may be in any encoding. PyAV 19 tolerates that, and has dropped the argument.
        lenient = {"metadata_errors": "ignore"} if pyav().__version__.startswith("18.") else {}
        self._demuxer = pyav().open(
            self._file, "r", options=limit, container_options=options, buffer_size=_BUFFER_BYTES, **lenient
        )
        self.format: str = self._demuxer.format.name.partition(",")[0]
        self.stream = self._demuxer.streams.best("video")
        if self.stream is None or self.stream.disposition & pyav().stream.Disposition.attached_pic:
            raise VideoError("it has no video stream")
        self.decoder = self.stream.codec_context
        if self.decoder is None:
            raise VideoError("PyAV has no decoder for its video codec")
        self.codec: str = self.decoder.codec.canonical_name
        self.decoder.thread_count, self.decoder.options = 1, limit
        self.traits = known or Traits(
            self.format, self.decoder.pix_fmt or "", self.decoder.height, self.decoder.width, self.decoder.reorder_depth
        )
        self.decoder.reorder_depth = self.traits.reorder_depth
        self.extents = (self.traits.height, self.traits.width)
        if not 0 < self.extents[0] * self.extents[1] <= int(limit["max_pixels"]):
            raise VideoError(
                f"the size of its frames is unknown, or above STOKER_MAX_IMAGE_PIXELS ({limit['max_pixels']})"
            )

    def packets(self) -> Iterator[Any]:
        """From the present place on."""
        return (packet for packet in self._demuxer.demux(self.stream) if packet.size)

    def seek(self, timestamp: int) -> bool:
        try:
            self._demuxer.seek(timestamp, stream=self.stream)
        except pyav().FFmpegError:
            return False
        return True

    def check_is_whole(self) -> None:
        """FFmpeg takes a cut for the end of the video."""
        promised = 0
        if self.format == "mov" and len(entries := self.stream.index_entries):
            promised = entries[-1].pos + entries[-1].size
        elif self.format == "avi" and (length := int.from_bytes(self._head[4:8], "little")) != 0xFFFFFFFF:
            promised = length
        elif self._head.startswith(_EBML):
            promised = _end_of_segment(self._head)
        if promised > self._size:
            raise VideoError(f"it is cut short: its header promises {promised} bytes, and it has {self._size}")

    def close(self) -> None:
        for part in (self._demuxer, self._file):
            if part is not None:
                part.close()
        self._demuxer = self._file = None

    __del__ = close


def _end_of_segment(head: bytes) -> int:
    """0 if a Matroska file does not say, as a live recording does not."""
    start = head.find(_SEGMENT) + len(_SEGMENT)
    if not len(_SEGMENT) <= start < len(head) - 8:
        return 0
    length = 9 - head[start].bit_length()
    unknown = (1 << 7 * length) - 1
    size = int.from_bytes(head[start : start + length], "big") & unknown
    return 0 if size == unknown or length > 8 else start + length + size
