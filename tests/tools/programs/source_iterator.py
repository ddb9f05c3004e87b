"""An iterator object that starts itself again, under a PyTorch iterator with no size."""

import numpy as np

from stoker import Pipeline, fn
from stoker.plugin.pytorch import DALIGenericIterator


class Counting:
    def __init__(self, batch_size):
        self.batch_size, self.passes = batch_size, 0

    def __iter__(self):
        self.i, self.passes = 0, self.passes + 1
        return self

    def __next__(self):
        if self.i >= 6:
            self.__iter__()
            raise StopIteration
        self.i += self.batch_size
        return [np.float32([self.passes, self.i + n]) for n in range(self.batch_size)]


def make_pipeline(batch_size, data):
    pipe = Pipeline(batch_size, 1, None)
    with pipe:
        values = fn.external_source(source=data)
        doubled = values * 2
    pipe.set_outputs(doubled)
    return pipe


loader = DALIGenericIterator(make_pipeline(2, Counting(2)), ["values"])
for _epoch in range(3):
    print([batch[0]["values"].tolist() for batch in loader])
    loader.reset()
