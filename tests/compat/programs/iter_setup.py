"""A subclass that feeds its own external sources in iter_setup, until its iterator ends."""

import numpy as np
from nvidia.dali import ops, types
from nvidia.dali.backend_impl import TensorListCPU
from nvidia.dali.pipeline import Pipeline
from recording import FILES, record


class Batches:
    def __init__(self, size):
        self.size = size

    def __iter__(self):
        self.start = 0
        return self

    def __next__(self):
        numbers = range(self.start, self.start + self.size)
        if numbers[-1] >= len(FILES):
            raise StopIteration
        self.start += self.size
        return [np.fromfile(FILES[i], np.uint8) for i in numbers], [np.array([i], np.uint8) for i in numbers]


class Thumbnails(ops.Resize):
    def __init__(self, side):
        super().__init__(resize_x=side, resize_y=side)
        self.side = side


class FedPipeline(Pipeline):
    def __init__(self, data):
        super().__init__(data.size, 2, None, prefetch_queue_depth=2)
        self.input, self.input_label = ops.ExternalSource(), ops.ExternalSource()
        self.transform = ops.Compose([ops.decoders.Image(output_type=types.RGB), Thumbnails(16), ops.Flip(vertical=1)])
        self.data, self.iterator = data, iter(data)

    def define_graph(self):
        self.jpegs, self.labels = self.input(), self.input_label()
        return self.transform(self.jpegs), self.labels

    def iter_setup(self):
        try:
            jpegs, labels = next(self.iterator)
        except StopIteration:
            self.iterator = iter(self.data)
            raise
        self.feed_input(self.jpegs, jpegs)
        self.feed_input(self.labels, labels)


pipe = FedPipeline(Batches(4))
pipe.build()
for epoch in range(2):
    while True:
        try:
            images, labels = pipe.run()
        except StopIteration:
            break
        record("labels", epoch, isinstance(labels, TensorListCPU), labels.as_tensor(), images.layout() == "HWC")
        record("pixels", images.as_array(), resampled=True)
    pipe.reset()
