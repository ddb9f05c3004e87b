"""Reading and decoding images by name."""

import os
from typing import Any

import numpy as np

from stoker.dynamic import _calls, _convert
from stoker.dynamic._base import Data
from stoker.dynamic._batch import as_batch
from stoker.dynamic._device import DeviceLike


def imread(filepaths: Any, /, *, device: DeviceLike = "cpu", **options: Any) -> Any:
    """Decodes a file to a Tensor, or a list of files to a Batch. The files are read before it returns.

    A Tensor or a Batch of encoded paths will do too. `device` and the other arguments are those of `decoders.image`.
    """
    with _convert.Blamed("ndd.imread"):
        if isinstance(filepaths, list | tuple):
            if not filepaths:
                raise ValueError("the list is empty. Give at least one path.")
            filepaths = as_batch(list(map(_encoded, filepaths)))
        elif not isinstance(filepaths, Data):
            filepaths = _encoded(filepaths)
    contents = _calls.apply("io.file.read", "ndd.imread", filepaths)
    return _calls.apply("decoders.image", "ndd.imread", contents, device=device, **options)


def _encoded(path: Any) -> np.ndarray:
    return np.frombuffer(os.fsencode(path), np.uint8)
