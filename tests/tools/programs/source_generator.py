"""A generator of batches that cycles, with a short last batch and a constant from a random operator."""

import numpy as np

from stoker import fn, pipeline_def


def squares():
    for start in range(0, 10, 4):
        numbers = range(start, min(start + 4, 10))
        yield [np.full((n + 1, 2, 3), n, np.uint8) for n in numbers], np.int32(numbers)


@pipeline_def(batch_size=4)
def scaled():
    images, numbers = fn.external_source(squares, num_outputs=2, cycle=True, layout=["HWC", ""])
    gain = fn.random.uniform(values=[2.0])
    return fn.pad(images * gain), numbers, gain


pipe = scaled()
for _ in range(7):
    images, numbers, gain = pipe.run()
    print(images.as_array().sum(), images.layout(), numbers.as_array(), gain.as_array())
