"""Sorts files into those that decode and those that do not."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from stoker import fn, pipeline_def
from stoker.errors import SampleError

_BATCH_SIZE = 16

Decoder = Callable[[Any], tuple[Any, Any]]
"""Takes the node of the files' bytes. Gives one that needs all of each file, and one that measures it."""


@dataclass
class Screening:
    pixels: dict[str, int] = field(default_factory=dict)  # of each good file
    causes: dict[str, str] = field(default_factory=dict)  # of each bad one

    @property
    def mean_pixels(self) -> float:
        return sum(self.pixels.values()) / len(self.pixels)


def decode_images(files: Any) -> tuple[Any, Any]:
    # Resizing reads every pixel, and spares storing them.
    return fn.resize(fn.decoders.image(files), size=[64, 64]), fn.peek_image_shape(files)


@pipeline_def
def _decode_whole(root: str, names: list[str], decode: Decoder) -> Any:
    files, _ = fn.readers.file(file_root=root, files=names)
    return files, *decode(files)


def sift(
    root: str,
    names: list[str],
    decode: Decoder,
    on_good: Callable[[str, np.ndarray, np.ndarray], None],
    on_progress: Callable[[int], None],
) -> dict[str, str]:
    """Gives the cause for each bad file. `on_good` gets the name, bytes and measures of each of the others.

    A batch stops at the first step that fails, so the files that shared it with a bad one are tried again.
    """
    causes: dict[str, str] = {}
    good = 0
    while names:
        batch_size, again = min(_BATCH_SIZE, len(names)), []
        with _decode_whole(root, names, decode, batch_size=batch_size) as pipe:
            for start in range(0, len(names), batch_size):
                batch = names[start : start + batch_size]
                try:
                    files, _, measures = pipe.run()
                except SampleError as error:
                    causes.update((failure.source, failure.cause) for failure in error.failures)
                    again += [name for name in batch if name not in causes]
                else:
                    good += len(batch)
                    for index, name in enumerate(batch):
                        on_good(name, files.at(index), measures.at(index))
                on_progress(good + len(causes))
        names = again
    return causes


def screen(root: str, names: list[str], on_progress: Callable[[int], None]) -> Screening:
    found = Screening()

    def note(name: str, data: np.ndarray, shape: np.ndarray) -> None:
        found.pixels[name] = int(shape[:2].prod())

    found.causes = sift(root, names, decode_images, note, on_progress)
    return found
