"""Decodes every file of a data set, and counts what it finds."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from stoker import _codecs, _storage, fn
from stoker._codecs.jpeg import Jpeg
from stoker._storage.listing import NothingFound
from stoker._storage.suffixes import SOUND_SUFFIXES
from stoker._tools.screening import decode_images, sift

_AUDIO_SUFFIXES = frozenset(f".{suffix}" for suffix in SOUND_SUFFIXES)


@dataclass
class Survey:
    formats: Counter[str] = field(default_factory=Counter)
    file_bytes: list[int] = field(default_factory=list)
    image_sizes: list[tuple[int, int]] = field(default_factory=list)  # width and height
    seconds: list[float] = field(default_factory=list)
    slow: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # names, by what slows them
    unreadable: dict[str, str] = field(default_factory=dict)  # causes, by name

    def add_image(self, name: str, data: np.ndarray, shape: np.ndarray) -> None:
        self.file_bytes.append(data.size)
        self.image_sizes.append((int(shape[1]), int(shape[0])))
        kind = "JPEG"
        with suppress(_codecs.ImageError):  # libjpeg-turbo forgives some headers that the other readers refuse
            kind = _codecs.read_header(data).format
            if peculiarity := Jpeg(data.data).peculiarity if kind == Jpeg.format else "":
                kind = f"{peculiarity} JPEG"
        self.formats[kind] += 1
        if kind != Jpeg.format:
            self.slow[kind].append(name)

    def add_audio(self, name: str, data: np.ndarray, measures: np.ndarray) -> None:
        frames, rate = measures.tolist()
        self.file_bytes.append(data.size)
        self.seconds.append(frames / rate)
        self.formats[f"{_suffix(name)[1:].upper()} at {rate:,.0f} Hz"] += 1


def survey(root: str, names: list[str], on_progress: Callable[[int], None]) -> Survey:
    found = Survey()
    images = [name for name in names if _suffix(name) not in _AUDIO_SUFFIXES]
    sounds = [name for name in names if _suffix(name) in _AUDIO_SUFFIXES]
    found.unreadable = sift(root, images, decode_images, found.add_image, on_progress)
    found.unreadable |= sift(root, sounds, _decode_audio, found.add_audio, lambda done: on_progress(len(images) + done))
    return found


def list_folder(root: str, filters: list[str] | None = None) -> tuple[_storage.PathTable, np.ndarray]:
    """The paths and labels that `fn.readers.file` would give. Its errors name arguments that a command lacks."""
    if not (_storage.is_remote(root) or os.path.isdir(root)):
        raise NotADirectoryError(f"{root!r} is not a folder. Name one that holds images or sounds.")
    try:
        return _storage.list_directory(root, file_filters=filters, dir_filters=None, case_sensitive=False)
    except NothingFound as error:
        wanted = f"that match {', '.join(filters)}" if filters else "that are named as images or sounds"
        others = f" It has only other files ({error.others})." if error.others else ""
        raise FileNotFoundError(f"no files found in {root!r} {wanted}.{others}") from None


def list_files(root: str, filters: list[str] | None) -> tuple[list[str], np.ndarray]:
    paths, labels = list_folder(root, filters)
    return [paths.name(index) for index in range(len(paths))], labels


def count_passed_over(root: str, names: list[str]) -> Counter[str]:
    """The other files that lie among `names`, by suffix."""
    everything = _storage.find_files(root, "*")
    others = set(map(everything.name, range(len(everything)))).difference(names)
    return Counter(_suffix(name) or "with no suffix" for name in sorted(others))


def _decode_audio(files: Any) -> tuple[Any, Any]:
    audio, rate = fn.decoders.audio(files, downmix=True)
    return audio, fn.stack(fn.cast_like(audio.shape()[0], rate), rate)


def _suffix(name: str) -> str:
    return os.path.splitext(name)[1].lower()
