"""Opens a video file with PyAV, and words what goes wrong."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from typing import Any, BinaryIO, NamedTuple

from stoker import _settings
from stoker._extras import require_module
from stoker._failures import raise_if_machine_failed, raise_if_out_of_memory

# Left to itself, FFmpeg would also follow playlists, to other files and to the network.
_FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,nut,mxf,ivf,gif,yuv4mpegpipe,h264,hevc,obu,av1,m4v,mpegvideo,mjpeg,"
    "dv,rm,jpeg_pipe"  # which is what FFmpeg takes most bare MJPEG for
)
_OPTIONS = {"format_whitelist": _FORMATS, "protocol_whitelist": "none"}
# FFmpeg otherwise decodes the first frames whenever it opens a file, which takes twenty times as long.
_WITHOUT_TRIAL = {"codec_whitelist": "none", "probesize": "32"}
_HAVE_FULL_HEADERS = ("mov", "matroska")
_DESCRIBED_BY_A_FRAME = ("h264", "hevc", "vp8", "vp9", "av1")
_TRIAL_FRAMES = 7  # as many as FFmpeg decodes
_BUFFER_BYTES = 1 << 17
_MOST_PIXELS = 2**31 - 1
_LONGEST_RUN_UP = 512  # packets before the first frame
EBML = b"\x1a\x45\xdf\xa3"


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
        raise_if_out_of_memory(error)
        raise VideoError(f"{problem} ({getattr(error, 'strerror', None) or error})") from None
    except OSError as error:
        raise unreadable(error) from error


def unreadable(error: OSError) -> VideoError:
    """Raises if the fault is not the file's."""
    raise_if_machine_failed(error.errno, error.filename)
    is_missing = isinstance(error, FileNotFoundError)
    return VideoError("there is no such file" if is_missing else f"it cannot be read ({error.strerror or error})")


def open_demuxer(file: Any, limit: dict[str, str], with_trial: bool) -> Any:
    options = _OPTIONS | ({} if with_trial else _WITHOUT_TRIAL)
    # Tags may be in any encoding. PyAV 19 tolerates that, and has dropped the argument.
    lenient = {"metadata_errors": "ignore"} if pyav().__version__.startswith("18.") else {}
    return pyav().open(file, "r", options=limit, container_options=options, buffer_size=_BUFFER_BYTES, **lenient)


class Traits(NamedTuple):
    """What opening a file the first time finds out."""

    format: str
    pixel_format: str
    height: int
    width: int
    reorder_depth: int


class VideoContainer:
    """An open file and its main video stream. One thread uses it at a time.

    Without `traits` it finds them out, and is fit only for a scan.
    """

    def __init__(self, open_file: Callable[[], BinaryIO], traits: Traits | None = None) -> None:
        self.file: Any = None
        self._demuxer: Any = None
        self.decoder: Any = None
        self._first_frame: Any = None
        self._read_ahead: list[Any] = []
        try:
            with blaming_file("it is not a video in a known format, or its header is damaged or missing"):
                self.file = open_file()
                self._open(traits)
        except BaseException:
            self.close()
            raise

    def _open(self, known: Traits | None) -> None:
        self.head, self.size = self.file.read(1024), self.file.seek(0, 2)
        if not self.size:
            raise VideoError("it is empty")
        most_pixels = min(_settings.MAX_IMAGE_PIXELS.get(), _MOST_PIXELS)
        limit = {"max_pixels": str(most_pixels)}
        if known or not self._open_by_first_frame(limit):
            self._open_demuxer(limit, with_trial=not (known and known.format in _HAVE_FULL_HEADERS))
        self.traits = known or Traits(
            self.format, self.decoder.pix_fmt or "", self.decoder.height, self.decoder.width, self.decoder.reorder_depth
        )
        self.decoder.reorder_depth = self.traits.reorder_depth
        self.extents = (self.traits.height, self.traits.width)
        if not 0 < self.extents[0] * self.extents[1] <= most_pixels:
            raise VideoError(f"the size of its frames is unknown, or above STOKER_MAX_IMAGE_PIXELS ({most_pixels})")

    def _open_by_first_frame(self, limit: dict[str, str]) -> bool:
        """A scan needs the first frame anyway. In the commonest files, that tells all that FFmpeg's trial would."""
        if self.head[4:8] != b"ftyp" and not self.head.startswith(EBML):
            return False
        self._open_demuxer(limit, with_trial=False)
        if self.codec in _DESCRIBED_BY_A_FRAME and self.first_frame() and self._knows_reordering():
            return True
        self._demuxer.close()
        return False

    def _knows_reordering(self) -> bool:
        """H.264 need not say that it reorders frames, and then only MP4's times or the next few can show it."""
        if self.codec != "h264" or self.format == "mov" or self.decoder.reorder_depth:
            return True
        start = len(self._read_ahead)
        self._read_ahead = list(islice(self.packets(), start + _TRIAL_FRAMES - 1))
        frames = [frame for packet in self._read_ahead[start:] for frame in self._try_to_decode(packet, alone=False)]
        return len(frames) == len(self._read_ahead) - start and not self.decoder.reorder_depth

    def _open_demuxer(self, limit: dict[str, str], with_trial: bool) -> None:
        self.file.seek(0)
        self._read_ahead = []
        self._demuxer = open_demuxer(self.file, limit, with_trial)
        self.format: str = self._demuxer.format.name.partition(",")[0]
        self.stream = self._demuxer.streams.best("video")
        if self.stream is None or self.stream.disposition & pyav().stream.Disposition.attached_pic:
            raise VideoError("it has no video stream")
        self.decoder = self.stream.codec_context
        if self.decoder is None:
            raise VideoError("PyAV has no decoder for its video codec")
        self.codec: str = self.decoder.codec.canonical_name
        self.colors: tuple[int, int] = (self.decoder.colorspace, self.decoder.color_range)
        # Unless told, the JPEG decoder gives a frame whose scan breaks off as if it were whole.
        strictness = {"err_detect": "explode"} if self.codec == "mjpeg" else {}
        self.decoder.thread_count, self.decoder.options = 1, limit | strictness

    @property
    def frame_interval(self) -> float:
        """In seconds, as the stream declares it."""
        return 1 / float(self.stream.guessed_rate or self.stream.average_rate or 25)

    def first_frame(self) -> Any:
        """Or None. It uses up the decoder, but `packets` still starts with the first."""
        if self._first_frame is None and not self._read_ahead:
            for packet in islice(self.packets(), _LONGEST_RUN_UP):
                self._read_ahead.append(packet)
                if frames := self._try_to_decode(packet, alone=len(self._read_ahead) == 1):
                    self._first_frame = frames[0]
                    break
        return self._first_frame

    def _try_to_decode(self, packet: Any, alone: bool) -> list[Any]:
        copy = pyav().Packet(bytes(packet))  # without the flag by which an edit list hides it
        frames: list[Any] = []
        with suppress(pyav().FFmpegError):
            frames = self.decoder.decode(copy) or (self.decoder.decode(None) if alone else [])
        if alone and not frames:
            self.decoder.flush_buffers()
            return self._try_to_decode(packet, alone=False)
        return frames

    def packets(self) -> Iterator[Any]:
        """From the present place on."""
        return chain(tuple(self._read_ahead), (packet for packet in self._demuxer.demux(self.stream) if packet.size))

    def tail(self, count: int) -> bytes:
        """The file's last bytes, for when all packets have been read."""
        return self.read(max(self.size - count, 0), count)

    def read(self, place: int, count: int) -> bytes:
        self.file.seek(place)
        return bytes(self.file.read(count))

    def seek(self, timestamp: int) -> bool:
        try:
            self._demuxer.seek(timestamp, stream=self.stream)
        except pyav().FFmpegError:
            return False
        return True

    def close(self) -> None:
        for part in (self._demuxer, self.file):
            if part is not None:
                part.close()
        self._demuxer = self.file = self._first_frame = None

    __del__ = close
