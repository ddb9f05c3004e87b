"""Hands whatever is not plain WAV to the library that decodes it."""

from stoker._codecs.non_images import describe_non_image
from stoker._operators.audio import containers, ffmpeg, sndfile
from stoker._operators.audio.decoded import AudioRequest, BadAudio, Decoded, UnknownAudio


def decode(data: bytes, request: AudioRequest) -> Decoded:
    data = containers.without_tags(data)
    request.note_cut(cut := containers.find_cut(data))
    try:
        if containers.needs_ffmpeg(data):
            return ffmpeg.decode(data, request, bool(cut))
        try:
            return sndfile.decode(data, request)
        except UnknownAudio as error:
            return _decode_unusual(data, request, bool(cut), error)
    except ImportError:
        if cause := _other_content(data):
            raise BadAudio(cause) from None
        raise
    except UnknownAudio as error:
        if cut:
            raise BadAudio(f"it is cut short, and none of it can be decoded: {cut}") from None
        raise BadAudio(_other_content(data) or f"it is damaged, or in no known audio format ({error})") from None


def _decode_unusual(data: bytes, request: AudioRequest, is_cut: bool, refusal: UnknownAudio) -> Decoded:
    """libsndfile knows more containers than codecs: not 12-bit FLAC, or FLAC in OGG, for example."""
    try:
        return ffmpeg.decode(data, request, is_cut)
    except UnknownAudio:
        raise refusal from None
    except ImportError:
        if "unimplemented" in str(refusal) or "unsupported" in str(refusal):
            raise
        raise refusal from None  # more likely damaged, and then it should fail alone


def _other_content(data: bytes) -> str | None:
    """What the file is, if it is plainly something else."""
    found = describe_non_image(memoryview(data))
    may_be_sound = any(kind in found for kind in ("an audio file", "a video file", "image format"))
    return None if may_be_sound else found.replace("not an image", "not audio")
