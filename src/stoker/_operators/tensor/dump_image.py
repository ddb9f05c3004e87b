"""fn.dump_image."""

import io
import os
from pathlib import Path

import numpy as np

from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType
from stoker._files import replace_file
from stoker._graph.arguments import Arg
from stoker._graph.call import Call, require
from stoker._graph.operator import Input
from stoker._operators.class_ids import KeepsIds
from stoker._operators.tensor.join import copy_scattered


class DumpImage(KeepsIds, name="dump_image"):
    """Passes images on, and writes each to `<place in the batch>-<suffix>-<GPU's number, or 0>.ppm`, for debugging.

    The files go in the working folder, and each batch replaces those of the one before.
    """

    mixes_samples = True
    inputs = (Input("input", "uint8 images with 1 or 3 channels."),)
    suffix = Arg(str, "", "The middle of the files' names.")
    input_layout = Arg(str, "HWC", "The order of the input's axes.", choices=("HWC", "CHW"))

    def check(self) -> None:
        if os.sep in self.suffix or "\0" in self.suffix:
            raise ValueError(f"'suffix' is part of a file's name, so it cannot be {self.suffix!r}.")

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        (images,) = inputs
        if images.dtype != DALIDataType.UINT8 or images.ndim != 3:
            raise TypeError(f"the input must be uint8 with 3 dimensions, not {images.dtype} with {images.ndim}.")
        axis = self.input_layout.index("C")
        channels = images.shapes[:, axis]
        require((channels == 1) | (channels == 3), "images must have 1 or 3 channels", channels, images.sources)
        on_host = call.readable(images if images.gpu is None else copy_scattered(call.lane, images, to_gpu=False))
        for index in range(len(images)):
            _write(Path(f"{index}-{self.suffix}-{images.gpu or 0}.ppm"), np.moveaxis(on_host.sample(index), axis, 2))
        return images


def _write(path: Path, image: np.ndarray) -> None:
    """Plain Netpbm. Several batches are in flight at once, so a file appears only when it is whole."""
    height, width, channels = image.shape
    text = io.BytesIO()
    text.write(f"P{2 if channels == 1 else 3}\n{width} {height}\n255\n".encode())
    if image.size:
        np.savetxt(text, image.reshape(height, -1), "%d", newline=" \n")
    replace_file(path, text.getvalue())
