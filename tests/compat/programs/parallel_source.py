"""A sharded callable in spawned workers, with a new order for each epoch."""

import numpy as np
from nvidia import dali
from nvidia.dali import fn, types
from recording import FILES, record


class Samples:
    def __init__(self, batch_size, shard_id, num_shards):
        self.shard_size = len(FILES) // num_shards
        self.offset, self.iterations = self.shard_size * shard_id, self.shard_size // batch_size

    def __call__(self, info: types.SampleInfo):
        if info.iteration >= self.iterations:
            raise StopIteration
        index = np.random.default_rng(info.epoch_idx).permutation(len(FILES))[self.offset + info.idx_in_epoch]
        return np.fromfile(FILES[index], np.uint8), np.int32([index, info.idx_in_batch])


@dali.pipeline_def(batch_size=3, num_threads=2, device_id=None, py_num_workers=2, py_start_method="spawn")
def pipeline(shard_id):
    jpegs, labels = fn.external_source(
        source=Samples(3, shard_id, 2), num_outputs=2, batch=False, parallel=True, dtype=[types.UINT8, types.INT32]
    )
    return fn.decoders.image(jpegs), labels


def batches(pipe):
    try:
        while True:
            yield pipe.run()
    except StopIteration:
        pipe.reset()


if __name__ == "__main__":
    pipe = pipeline(shard_id=1)
    pipe.start_py_workers()
    pipe.build()
    for epoch in range(3):
        for images, labels in batches(pipe):
            record("batch", epoch, labels.as_array(), *(images.at(i) for i in range(len(images))))
