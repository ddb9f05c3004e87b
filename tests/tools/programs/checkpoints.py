"""A shuffled, augmented run that is saved and resumed."""

from pathlib import Path

import numpy as np

from stoker import fn, pipeline_def


@pipeline_def(batch_size=4, num_threads=2, enable_checkpointing=True)
def training():
    jpegs, labels = fn.readers.file(file_root="photos", random_shuffle=True)
    return fn.resize(fn.decoders.image_random_crop(jpegs), size=[8, 8]), labels


pipe = training(seed=7)
for _ in range(5):
    images, _labels = pipe.run()
saved = pipe.checkpoint("loader.json")
expected = [pipe.run()[0].as_array() for _ in range(5)]

for state in (saved, Path("loader.json").read_bytes()):
    resumed = training(checkpoint=state)
    print([np.array_equal(resumed.run()[0].as_array(), batch) for batch in expected])
