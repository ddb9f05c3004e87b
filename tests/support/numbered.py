"""A data set whose files hold their own numbers."""

import numpy as np

from stoker import fn, pipeline_def


def write_numbered(root, count):
    root.mkdir(exist_ok=True)
    for number in range(count):
        (root / f"{number}.bin").write_bytes(np.int32(number).tobytes())
    return [str(root / f"{number}.bin") for number in range(count)]


@pipeline_def(batch_size=4, num_threads=1, seed=1)
def numbered(files, reader=()):
    """Gives each file's content, its label and a random draw."""
    data, labels = fn.readers.file(files=files, name="reader", **dict(reader))
    return fn.reinterpret(data, dtype=np.int32), labels, fn.random.uniform()
