"""Keeps decoded images, by file name and size, for `decoders.image(cache_size=...)`."""

import sys
import threading
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from stoker._codecs.library import find_codec
from stoker._data.batch import Batch
from stoker._graph.call import Call
from stoker._operators.tensor.gather import Gather

Key = tuple[str, int]


class CachedImage(NamedTuple):
    address: int
    shape: tuple[int, ...]


@cache
def _stand_in() -> np.ndarray:
    """A one-pixel file that takes a cached file's place, so that the rest keep their sample numbers in errors."""
    return np.frombuffer(find_codec("jpeg8_encode")(np.zeros((1, 1), np.uint8)), np.uint8)


class DecoderCache:
    """Images are admitted until the block is full, and never evicted."""

    def __init__(self, call: Call, capacity: int, threshold: int, prefers_largest: bool, verbose: bool) -> None:
        self._block = call.lane.take(capacity, "device" if call.on_gpu else "host")
        self._capacity, self._threshold, self._verbose = capacity, threshold, verbose
        self._used = 0
        self._entries: dict[Key, CachedImage] = {}  # written, and safe to read from any lane
        self._reserved: dict[Key, int] = {}
        self._sizes: dict[Key, int] | None = {} if prefers_largest else None  # until a file comes round again
        self._chosen: set[Key] | None = None
        self._lock = threading.Lock()

    def fetch(self, call: Call, files: Batch, decode: Callable[[Batch], Batch]) -> Batch:
        keys = [(files.source(i), size) for i, size in enumerate(files.sample_bytes.tolist())]
        hits = {i: entry for i, key in enumerate(keys) if (entry := self._entries.get(key))}
        places, stand_in = list(hits), Batch.from_samples([_stand_in()])
        addresses, shapes = files.addresses.copy(), files.shapes.copy()
        addresses[places], shapes[places] = stand_in.addresses, stand_in.shapes
        images = decode(files.replace(addresses=addresses, shapes=shapes))
        self._store(call, images, {i: key for i, key in enumerate(keys) if i not in hits and key[0]})

        call.lane.resources.count("images_from_cache", len(hits))
        if self._verbose:
            print(f"stoker decoder cache: {len(hits)} of {len(files)} hit, {self._used:,} bytes used", file=sys.stderr)
        addresses, shapes = images.addresses.copy(), images.shapes.copy()
        for place, entry in hits.items():
            addresses[place], shapes[place] = entry
        # With the cache as its first owner, the batch is copied before any caller can write to it.
        return images.replace(addresses=addresses, shapes=shapes, owners=(self, *images.owners))

    def _store(self, call: Call, images: Batch, keys: dict[int, Key]) -> None:
        sizes = images.sample_bytes.tolist()
        with self._lock:
            admitted = {i: key for i, key in keys.items() if self._admit(key, sizes[i])}
        if not admitted:
            return
        places = np.array(list(admitted))
        new = images.select(places)
        targets = new.replace(addresses=np.array([self._reserved[key] for key in admitted.values()]), owners=(self,))
        Gather.of(new).write(call, targets)
        if call.on_gpu:
            call.lane.enqueue(call.lane.stream.synchronize())
        entries = map(CachedImage, targets.addresses.tolist(), map(tuple, new.shapes.tolist()))
        # This follows the decoder's own check, so a batch with a bad file publishes nothing.
        call.lane.check_later(lambda: self._entries.update(zip(admitted.values(), entries, strict=True)))

    def _admit(self, key: Key, size: int) -> bool:
        if key in self._reserved or size <= self._threshold:
            return False
        if self._sizes is not None:
            if key not in self._sizes:
                self._sizes[key] = size
                return False
            self._chosen, self._sizes = _largest_that_fit(self._sizes, self._capacity), None
        if self._used + _aligned(size) > self._capacity or (self._chosen is not None and key not in self._chosen):
            return False
        self._reserved[key] = self._block.address + self._used
        self._used += _aligned(size)
        return True


def _aligned(size: int) -> int:
    return -(-size // 16) * 16


def _largest_that_fit(sizes: dict[Key, int], room: int) -> set[Key]:
    chosen = set()
    for key in sorted(sizes, key=sizes.__getitem__, reverse=True):
        if _aligned(sizes[key]) <= room:
            chosen.add(key)
            room -= _aligned(sizes[key])
    return chosen
