"""The style of DALI's first releases: a subclass, operator objects with old names, and fill_last_batch."""

import nvidia.dali.ops as ops
import nvidia.dali.types as types
from nvidia.dali.pipeline import Pipeline
from nvidia.dali.plugin.pytorch import DALIGenericIterator
from recording import ROOT, record


class HybridPipe(Pipeline):
    def __init__(self, batch_size, num_threads, device_id, shard):
        super().__init__(batch_size, num_threads, device_id, seed=12 + shard)
        self.input = ops.FileReader(file_root=str(ROOT), shard_id=shard, num_shards=2, random_shuffle=False)
        self.decode = ops.ImageDecoder(device="cpu", output_type=types.BGR)
        self.normalize = ops.CropMirrorNormalize(
            device="cpu",
            output_dtype=types.FLOAT,
            output_layout=types.NCHW,
            crop=(20, 30),
            image_type=types.BGR,
            mean=[128.0] * 3,
            std=[64.0] * 3,
        )
        self.coin = ops.CoinFlip(probability=1.0)
        self.position = ops.Uniform(values=[0.25])
        self.cast = ops.Cast(dtype=types.INT64)

    def define_graph(self):
        self.jpegs, self.labels = self.input(name="Reader")
        images = self.decode(self.jpegs)
        mirrored = self.normalize(images, mirror=self.coin(), crop_pos_x=self.position())
        return [mirrored, self.normalize(images), self.cast(self.labels)]


pipes = [HybridPipe(4, 2, None, shard) for shard in range(2)]
for pipe in pipes:
    pipe.build()
size = pipes[0].epoch_size("Reader")
loader = DALIGenericIterator(pipes, ["mirrored", "centre", "label"], size=size, fill_last_batch=False)
for _epoch in range(2):
    for shards in loader:
        for shard in shards:
            record("batch", shard["mirrored"], shard["centre"], shard["label"])
    loader.reset()
