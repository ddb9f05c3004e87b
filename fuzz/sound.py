"""The Python readers of sound files' framing: each gives an answer, or BadAudio."""

import sys
from contextlib import suppress
from types import FunctionType

import atheris

from stoker._operators.audio import containers, parts
from stoker._operators.audio.decoded import BadAudio

# Instrumenting on import would take in the whole package, which is slow.
for module in (containers, parts):
    for function in vars(module).values():
        if isinstance(function, FunctionType) and function.__module__ == module.__name__:
            atheris.instrument_func(function)


def check(data: bytes) -> None:
    with suppress(BadAudio):
        containers.find_cut(containers.without_tags(data))
        assert len(containers.with_length(data)) <= len(data)
        for split in (parts.mp3_parts, parts.ogg_parts, parts.flac_parts):
            assert split(data)


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
