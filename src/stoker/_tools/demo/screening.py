"""Sorts files into those that decode and those that do not."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from stoker import fn, pipeline_def
from stoker.errors import SampleError

_BATCH_SIZE = 16


@dataclass
class Screening:
    pixels: dict[str, int] = field(default_factory=dict)  # of each good file
    causes: dict[str, str] = field(default_factory=dict)  # of each bad one

    @property
    def mean_pixels(self) -> float:
        return sum(self.pixels.values()) / len(self.pixels)


@pipeline_def
def _decode_whole(root: str, names: list[str]) -> Any:
    files, _ = fn.readers.file(file_root=root, files=names)
    # Resizing reads every pixel, and spares storing them.
    return fn.resize(fn.decoders.image(files), size=[64, 64]), fn.peek_image_shape(files)


def screen(root: str, names: list[str], on_progress: Callable[[int], None]) -> Screening:
    """A batch stops at the first step that fails, so the files that shared it with a bad one are tried again."""
    found = Screening()
    while names:
        batch_size = min(_BATCH_SIZE, len(names))
        with _decode_whole(root, names, batch_size=batch_size) as pipe:
            for start in range(0, len(names), batch_size):
                try:
                    shapes = pipe.run()[1].as_array()
                except SampleError as error:
                    found.causes.update((failure.source, failure.cause) for failure in error.failures)
                else:
                    areas = shapes[:, :2].prod(axis=1).tolist()
                    found.pixels.update(zip(names[start : start + batch_size], areas, strict=False))
                on_progress(len(found.pixels) + len(found.causes))
        names = [name for name in names if name not in found.pixels and name not in found.causes]
    return found
