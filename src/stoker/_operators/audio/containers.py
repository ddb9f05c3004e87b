"""Tells from a sound file's framing whether it was cut short, since the decoders mostly give what there is silently.

MP3 frames are counted in parts.py, and plain WAV headers are read in wav.cpp.
"""

import io
import re
import struct
from collections.abc import Callable
from typing import NamedTuple

from stoker._codecs import packet_framing
from stoker._operators.audio.decoded import BadAudio
from stoker._operators.audio.parts import after_id3, layer_2_frame_size

_MP4, _MATROSKA, _AAC = rb"....(ftyp|moov|mdat|wide)", rb"\x1a\x45\xdf\xa3", rb"\xff[\xf0\xf1\xf8\xf9]"
_AVI, _TRANSPORT_STREAM, _VOC = rb"RIFF....AVI ", rb"(G.{187}){3}|(....G.{187}){3}", rb"Creative Voice"
_ASF, _FLV = rb"\x30\x26\xb2\x75", rb"FLV\x01"
_FOR_FFMPEG = re.compile(b"|".join([_MP4, _MATROSKA, _AAC, _AVI, _TRANSPORT_STREAM, _VOC, _ASF, _FLV]), re.DOTALL)
_IN_A_FRAME = "it ends in the middle of a frame"


def needs_ffmpeg(data: bytes) -> bool:
    """libsndfile would find MP3 frames in some of these, and take the framing of others for sound."""
    return bool(_FOR_FFMPEG.match(data, after_id3(data, 0)))


def without_tags(data: bytes) -> bytes:
    """Drops the APE and ID3v1 tags that may end any file, which a decoder can take for sound or for damage."""
    end = len(data) - 128 * (data[-128:-125] == b"TAG")
    if end >= 32 and data.startswith(b"APETAGEX", end - 32):
        length, _, flags = struct.unpack_from("<3I", data, end - 20)
        end -= length + 32 * (flags >> 31)
    is_tagged = 0 < end < len(data) and (find_cut(data) or not find_cut(data[:end]))  # sound can look like a tag
    return data[:end] if is_tagged else data


def _number(data: bytes, offset: int, form: str) -> int:
    """0 past the end, where the decoder will find the header lacking."""
    return struct.unpack_from(form, data, offset)[0] if offset + struct.calcsize(form) <= len(data) else 0


def _is_placeholder(length: int, form: str) -> bool:
    """Programs that write to a pipe cannot go back to fill in a length, and leave about the largest that fits."""
    if struct.calcsize(form) == 8:
        return length >= 1 << 62
    return 0x7F000000 <= length <= 0x80001000 or length >= 0xFF000000


def _short_of(data: bytes, end: int) -> str | None:
    return f"its header claims {end - len(data):,} more bytes than it holds" if end > len(data) else None


class _Chunks(NamedTuple):
    """A format of named chunks, one of which holds the samples."""

    samples_name: bytes
    form: str  # of a length
    first: int = 12
    name_bytes: int = 4
    alignment: int = 2
    counted_header: int = 0  # how much of a chunk's header its length includes

    def find_samples(self, data: bytes) -> tuple[int, int] | None:
        """Where their length is stored, and where they start."""
        place = self.first
        while (start := place + self.name_bytes + struct.calcsize(self.form)) <= len(data):
            if data.startswith(self.samples_name, place):
                return place + self.name_bytes, start
            length = max(_number(data, place + self.name_bytes, self.form) - self.counted_header, 0)
            place = start + length + -length % self.alignment
        return None


_CHUNKED = [
    (re.compile(signature, re.DOTALL), chunks)
    for signature, chunks in (
        (rb"(RIFF|RF64|BW64)....WAVE", _Chunks(b"data", "<I")),
        (rb"RIFX....WAVE", _Chunks(b"data", ">I")),
        (rb"FORM....AIF[FC]", _Chunks(b"SSND", ">I")),
        (rb"FORM....(8SVX|16SV)", _Chunks(b"BODY", ">I")),
        (rb"riff\x2e\x91", _Chunks(b"data", "<Q", first=40, name_bytes=16, alignment=8, counted_header=24)),
        (rb"caff", _Chunks(b"data", ">Q", first=8, alignment=1)),
    )
]


class _Samples(NamedTuple):
    """The chunk that holds them."""

    field: int  # where the length is stored
    form: str
    origin: int  # where that length is counted from
    length: int | None  # None if the file was streamed


def _samples_chunk(data: bytes) -> _Samples | None:
    chunks = next((chunks for signature, chunks in _CHUNKED if signature.match(data)), None)
    if not chunks or not (found := chunks.find_samples(data)):
        return None
    (field, start), form = found, chunks.form
    if data.startswith(b"ds64", 12):
        field, form = 28, "<Q"
    length, origin = _number(data, field, form), start - chunks.counted_header
    if length:
        is_streamed = _is_placeholder(length, form) and origin + length > len(data)
    else:
        name, next_length = data[start : start + 4], _number(data, start + 4, chunks.form)
        is_streamed = not (re.fullmatch(rb"[ -~]{4}", name) and start + 8 + next_length <= len(data))
    return _Samples(field, form, origin, None if is_streamed else length)


def with_length(data: bytes) -> bytes:
    """States the length of the samples that a streamed file holds, without which libsndfile may find none."""
    chunk = _samples_chunk(data)
    if chunk and chunk.length and data.startswith(b"riff"):
        return data[: chunk.origin + chunk.length]  # it takes the chunks after a W64 file's samples for more
    if not chunk or chunk.length is not None or len(data) >> 8 * struct.calcsize(chunk.form):
        return data
    mended = bytearray(data)
    struct.pack_into(chunk.form, mended, chunk.field, len(data) - chunk.origin)
    if data.startswith(b"riff") or data.startswith(b"ds64", 12):  # whose total length is checked too
        struct.pack_into("<Q", mended, *((16, len(data)) if data.startswith(b"riff") else (20, len(data) - 8)))
    return bytes(mended)


def _cut_in_au(data: bytes) -> str | None:
    form = ">I" if data.startswith(b".snd") else "<I"
    length = _number(data, 8, form)
    return None if _is_placeholder(length, form) else _short_of(data, _number(data, 4, form) + length)


def _cut_in_sphere(data: bytes) -> str | None:
    fields = {name: int(value) for name, value in re.findall(rb"\n(\w+) -(?:i|s1) (\d{1,18})", data[:1024])}
    if b"embedded-" in data[:1024]:  # compressed
        return None
    values = fields.get(b"sample_count", 0) * fields.get(b"channel_count", 1)
    return _short_of(data, 1024 + values * fields.get(b"sample_n_bytes", 1))


def _cut_in_voc(data: bytes) -> str | None:
    place = _number(data, 20, "<H")
    while _number(data, place, "B") in (1, 2, 9):  # blocks of samples
        place += 4 + (_number(data, place, "<I") >> 8)
    return _short_of(data, place)


def _cut_in_avi(data: bytes) -> str | None:
    place = 0
    while data.startswith(b"RIFF", place) and not _is_placeholder(length := _number(data, place + 4, "<I"), "<I"):
        place += 8 + length
    return _IN_A_FRAME if packet_framing.piped_avi_is_cut(io.BytesIO(data)) else _short_of(data, place)


def _cut_in_ogg(data: bytes) -> str | None:
    """Each stream's last page is marked as such."""
    place, unended = 0, set()
    while (place := data.find(b"OggS", place)) >= 0:
        body = place + 27 + _number(data, place + 26, "B")
        if (end := body + sum(data[place + 27 : body])) > len(data):
            return "it ends in the middle of an Ogg page"
        stream = data[place + 14 : place + 18]
        if data[place + 5] & 4:
            unended.discard(stream)
        else:
            unended.add(stream)
        place = end
    return "its Ogg stream has no last page" if unended else None


def _cut_in_mp4(data: bytes) -> str | None:
    """Other bytes may follow the last box, as phones and taggers leave them."""
    place, seen = 0, []
    while place + 8 <= len(data):
        length, name = struct.unpack_from(">I4s", data, place)
        length = _number(data, place + 8, ">Q") if length == 1 else length or len(data) - place
        place += max(length, 8)
        if name in (b"moov", b"moof", b"mdat", b"meta"):
            seen.append(name)
            if place > len(data):
                return _short_of(data, place)
    if b"moov" not in seen:
        return None if b"meta" in seen else "it has no index (the 'moov' box)"  # a HEIC or AVIF image has none
    return "it ends before the samples that it lists" if b"mdat" not in seen or seen[-1] == b"moof" else None


_SEGMENT, _CLUSTER = b"\x18\x53\x80\x67", b"\x1f\x43\xb6\x75"
_BLOCKS = (b"\xa3", b"\xa0", b"\xe7")  # and a cluster's time


def _cut_in_matroska(data: bytes) -> str | None:
    """A streamed file does not state the length of its segment, or perhaps of its clusters, but does of each block.

    Also refuses broken framing, from which FFmpeg would skip to the next cluster or to the end.
    """
    place, stated_end = 0, 0
    while place < len(data):
        field = place + 9 - data[place].bit_length()
        name, width = data[place:field], 9 - _number(data, field, "B").bit_length()
        holds_sound = name in _BLOCKS or _SEGMENT.startswith(name) or _CLUSTER.startswith(name)
        if field + width > len(data):
            return _IN_A_FRAME if holds_sound else None
        unknown = (1 << 7 * width) - 1
        length = int.from_bytes(data[field : field + width]) & unknown
        end = field + width + (0 if length == unknown else length)
        if len(name) > 4 or width > 8 or (place < stated_end < end):
            if place < stated_end or data.find(_CLUSTER, place + 1) > 0:
                raise BadAudio(f"it is damaged: the bytes from {place:,} on are not Matroska blocks")
            break
        if holds_sound and end > len(data):
            return _short_of(data, end)
        if name == _CLUSTER:
            stated_end = end
        place = field + width if name in (_SEGMENT, _CLUSTER) else end
    return None


def _cut_in_frames(data: bytes, size_at: Callable[[bytes, int], int]) -> str | None:
    """For frames whose first 12 bits are set."""
    place = after_id3(data, 0)
    while data.startswith(b"\xff", place):
        if place + 6 > len(data):
            return _IN_A_FRAME
        if data[place + 1] < 0xF0 or not (size := size_at(data, place)):
            break
        place += size
    return _IN_A_FRAME if place > len(data) else None


def _aac_frame_size(data: bytes, place: int) -> int:
    return _number(data, place + 2, ">I") >> 5 & 0x1FFF


def _cut_in_transport_stream(data: bytes) -> str | None:
    is_uneven = len(data) % (188 if data[:377:188] == b"GGG" else 192)
    return _IN_A_FRAME if is_uneven or packet_framing.transport_stream_is_cut(io.BytesIO(data)) else None


def _cut_in_flv(data: bytes) -> str | None:
    return "its end is missing" if packet_framing.flv_is_cut(io.BytesIO(data)) else None


_CUT_FINDERS: list[tuple[re.Pattern[bytes], Callable[[bytes], str | None]]] = [
    (re.compile(signature, re.DOTALL), finder)
    for signature, finder in (
        (rb"OggS", _cut_in_ogg),
        (_MP4, _cut_in_mp4),
        (_MATROSKA, _cut_in_matroska),
        (_AAC, lambda data: _cut_in_frames(data, _aac_frame_size)),
        (rb"\xff[\xf4\xf5\xfc\xfd]", lambda data: _cut_in_frames(data, layer_2_frame_size)),
        (rb"\.snd|dns\.", _cut_in_au),
        (rb"NIST_1A", _cut_in_sphere),
        (rb"\xf0\x7e.\x01", lambda data: _IN_A_FRAME if (len(data) - 21) % 127 else None),  # a MIDI sample dump
        (_VOC, _cut_in_voc),
        (_AVI, _cut_in_avi),
        (_FLV, _cut_in_flv),
        (_TRANSPORT_STREAM, _cut_in_transport_stream),
    )
]


def find_cut(data: bytes) -> str | None:
    """How the file shows that it was cut short, if it does."""
    if chunk := _samples_chunk(data):
        if chunk.length is None:
            return None
        # Some writers count the header in with the samples, which the file's own length shows.
        total = _number(data, 4, "<I")
        if data.startswith(b"RIFF") and chunk.length <= len(data) and total <= max(len(data) - 8, chunk.length):
            return None
        return _short_of(data, chunk.origin + chunk.length)
    start = after_id3(data, 0)
    return next((finder(data) for signature, finder in _CUT_FINDERS if signature.match(data, start)), None)
