"""A callable that is asked for each sample, and shuffles anew for each epoch."""

from pathlib import Path

import numpy as np
from nvidia.dali import fn, pipeline_def, types


class Samples:
    def __init__(self, batch_size):
        self.files = sorted(Path("photos").glob("*/*.jpg"))
        self.iterations = len(self.files) // batch_size

    def __call__(self, info):
        if info.iteration >= self.iterations:
            raise StopIteration
        index = np.random.default_rng(info.epoch_idx).permutation(len(self.files))[info.idx_in_epoch]
        return np.fromfile(self.files[index], np.uint8), np.int32([index, info.idx_in_batch])


@pipeline_def(batch_size=4, num_threads=2, device_id=None, py_start_method="thread")
def decoding():
    jpegs, labels = fn.external_source(
        source=Samples(4), num_outputs=2, batch=False, parallel=True, dtype=[types.UINT8, types.INT32]
    )
    return fn.decoders.image(jpegs), labels


pipe = decoding()
pipe.start_py_workers()
pipe.build()
for epoch in range(3):
    try:
        while True:
            images, labels = pipe.run()
            print(epoch, images.shape(), labels.as_array().tolist())
    except StopIteration:
        pipe.reset()
