"""Subclasses that share a base's operators, and use the same names for their own."""

import nvidia.dali.ops as ops
import nvidia.dali.types as types
from nvidia.dali.pipeline import Pipeline
from nvidia.dali.plugin.pytorch import DALIClassificationIterator


class Common(Pipeline):
    def __init__(self, batch_size, **options):
        super().__init__(batch_size, num_threads=1, **options)
        self.decode = ops.decoders.Image(device="mixed", output_type=types.RGB)
        self.resize = ops.Resize(device="gpu", interp_type=types.INTERP_LINEAR)
        self.side = ops.random.Uniform(values=[8.0], seed=1)

    @staticmethod
    def halved(images):
        return images[::2]

    def base_define_graph(self, jpegs, labels):
        side = self.side()
        return self.resize(self.halved(self.decode(jpegs)), resize_x=side, resize_y=side), labels


class Training(Common):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.input = ops.readers.File(file_root="photos", random_shuffle=True)

    def define_graph(self):
        self.jpegs, self.labels = self.input(name="Reader")
        return self.base_define_graph(self.jpegs, self.labels)


class Validation(Common):
    def __init__(self, batch_size):
        super().__init__(batch_size)
        self.input = ops.readers.File(file_root="photos")

    def define_graph(self):
        self.jpegs, self.labels = self.input(name="Reader")
        return self.base_define_graph(self.jpegs, self.labels)


def sums(pipe):
    return [part["data"].sum().item() for (part,) in DALIClassificationIterator(pipe, reader_name="Reader")]


print(sums(Validation(4)), sums(Training(13)))
print(sums(Training(1, seed=1)) == sums(Training(1, seed=1)) != sums(Training(1, seed=2)))
