"""A subclass under an iterator that is told its size, as programs did before reader_name."""

from nvidia.dali import Pipeline, ops
from nvidia.dali.plugin.pytorch import DALIClassificationIterator


class ValidationPipe(Pipeline):
    def __init__(self, batch_size, size):
        Pipeline.__init__(self, batch_size=batch_size, num_threads=1, device_id=None)
        self.input = ops.readers.File(file_root="photos", random_shuffle=True, seed=3)
        self.decode = ops.decoders.Image()
        self.resize = ops.Resize(size=[size, size])

    def define_graph(self):
        jpegs, labels = self.input(name="Reader")
        return self.resize(self.decode(jpegs)), labels


pipe = ValidationPipe(4, 8)
pipe.build()
loader = DALIClassificationIterator(pipe, size=pipe.epoch_size("Reader"))
for epoch in range(5):
    print(epoch, len(loader), loader._size)
    for data in loader:
        print(data[0]["data"].sum(), data[0]["label"].flatten())
    loader.reset()
