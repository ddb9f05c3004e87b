"""Chooses which kind of media a folder is a data set of, since no decoder takes images, sound and video alike."""

import re
from collections import Counter
from collections.abc import Collection

from stoker._storage.suffixes import FIRST_SUFFIXES, IMAGE_SUFFIXES, SOUND_SUFFIXES, VIDEO_WITH_SOUND_SUFFIXES

_SUFFIX = re.compile(rb"\.(\w+)\0")
_MOST_STRAYS, _SAMPLES_FOR_EACH_STRAY = 5, 10


def other_kinds(names: bytes) -> Counter[str]:
    """Of NUL-ended paths, how many have each suffix that is not of the main kind."""
    counts: Counter[str] = Counter()
    for suffix, count in Counter(_SUFFIX.findall(names)).items():
        counts[suffix.decode().lower()] += count

    def total(suffixes: Collection[str]) -> int:
        return sum(counts[suffix] for suffix in suffixes)

    images, sounds, videos = set(IMAGE_SUFFIXES), set(SOUND_SUFFIXES) - {"webm"}, set(VIDEO_WITH_SOUND_SUFFIXES)
    # WebM holds either. It is video beside other videos, or beside the sounds that were taken from it.
    is_video = counts["webm"] and (total(videos) or _stems(names, ["webm"]) <= _stems(names, sounds))
    (videos if is_video else sounds).add("webm")
    main = max(images, sounds, videos, key=total)
    if main is not videos and total(images & FIRST_SUFFIXES) and total(sounds & FIRST_SUFFIXES):
        lesser = sounds if main is images else images
        fewest = min(total(images & FIRST_SUFFIXES), total(sounds & FIRST_SUFFIXES))
        are_strays = fewest <= min(_MOST_STRAYS, total(main) // _SAMPLES_FOR_EACH_STRAY)
        classes = _classes(names, main)
        if not are_strays or (classes and _classes(names, lesser & FIRST_SUFFIXES) - classes):
            main = images | sounds  # a real mixture, which DALI lists whole
    return Counter({suffix: count for suffix, count in counts.items() if suffix not in main})


def with_suffixes(suffixes: Collection[str]) -> re.Pattern[bytes]:
    """Matches each NUL-ended path that has one of them. Its group is the path without the suffix."""
    return re.compile(rf"(?<![^\0])([^\0]*)\.(?:{'|'.join(suffixes)})\0".encode(), re.IGNORECASE)


def _stems(names: bytes, suffixes: Collection[str]) -> set[bytes]:
    return {path.rpartition(b"/")[2] for path in with_suffixes(suffixes).findall(names)}


def _classes(names: bytes, suffixes: Collection[str]) -> set[bytes]:
    return {path.partition(b"/")[0] for path in with_suffixes(suffixes).findall(names) if b"/" in path}
