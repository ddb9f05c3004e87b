"""A subclass with operator objects under their old names."""

import nvidia.dali.ops as ops
import nvidia.dali.types as types
from nvidia.dali.pipeline import Pipeline


class HybridPipeline(Pipeline):
    def __init__(self, batch_size, num_threads, device_id, crop, dali_cpu=False):
        super().__init__(batch_size, num_threads, device_id, seed=12)
        decoder_device = "cpu" if dali_cpu else "mixed"
        self.input = ops.FileReader(file_root="photos")
        self.decode = ops.ImageDecoder(device=decoder_device, output_type=types.RGB)
        # Every picture is mirrored.
        self.coin = ops.CoinFlip(probability=1.0)
        self.normalize = ops.CropMirrorNormalize(
            output_dtype=types.FLOAT,
            crop=(crop, crop),
            mean=[128.0] * 3,  # mid grey
            std=[64.0] * 3,
        )

    def define_graph(self):
        mirror = self.coin()
        self.jpegs, self.labels = self.input(name="Reader")
        images = self.decode(self.jpegs)
        return [self.normalize(images, mirror=mirror), self.labels]


pipe = HybridPipeline(4, 2, 0, crop=10)
pipe.build()
for _ in range(pipe.epoch_size("Reader") // pipe.max_batch_size + 2):
    images, labels = pipe.run()
    print(images.as_cpu().at(0)[0, 0], labels.as_array().tolist())
