"""A source in worker processes, as an operator object, under an iterator."""

import numpy as np
from nvidia.dali import Pipeline, ops
from nvidia.dali.plugin.pytorch import DALIGenericIterator


class Squares:
    def __call__(self, info):
        if info.idx_in_epoch >= 6:
            raise StopIteration
        return np.int32([info.idx_in_epoch**2, info.epoch_idx]), np.float32([info.idx_in_batch])


class Doubling(Pipeline):
    def __init__(self, source):
        super().__init__(2, 1, None, py_num_workers=2)
        self.source = ops.ExternalSource(source, num_outputs=2, batch=False, parallel=True)
        self.join = ops.Cat()

    def define_graph(self):
        values, places = self.source()
        return self.join(values, values * 2), places


pipe = Doubling(Squares())
pipe.start_py_workers()
loader = DALIGenericIterator(pipe, ["values", "places"], auto_reset=True)
for _ in range(2):
    print([(batch["values"].tolist(), batch["places"].tolist()) for (batch,) in loader])
pipe.close()
