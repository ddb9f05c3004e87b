"""NumPy files, a Python function, and a pipeline that an object keeps."""

from pathlib import Path

import numpy as np

from stoker import fn, pipeline_def


def running_total(values):
    return np.cumsum(values, axis=0)


@pipeline_def
def volumes(folder, normalise):
    data = fn.readers.numpy(file_root=folder)
    totals = fn.python_function(data, function=running_total)
    if normalise:
        return fn.normalize(totals)
    return totals


class Feeder:
    def __init__(self, normalise):
        self.pipe = volumes("volumes", normalise, batch_size=2, num_threads=1)
        self.pipe.build()

    def take(self):
        (batch,) = self.pipe.run()
        return [np.array(sample).round(3).tolist() for sample in batch]


Path("volumes").mkdir(exist_ok=True)
for n in range(3):
    np.save(f"volumes/{n}.npy", np.arange(n + 2, dtype=np.float32))
for feeder in (Feeder(True), Feeder(False)):
    print(feeder.take(), feeder.take())
