"""No pipeline: a reader's epochs, operators called directly, and ordinary Python between them."""

import numpy as np
import nvidia.dali.experimental.dynamic as ndd
from recording import FILES, ROOT, record

reader = ndd.readers.File(file_root=str(ROOT))
for epoch in range(2):
    for jpegs, labels in reader.next_epoch(batch_size=5):
        images = ndd.decoders.image(jpegs, device="cpu")
        record("thumbnails", ndd.as_tensor(ndd.resize(images, size=[12, 18])), resampled=True)
        if epoch:
            images = ndd.flip(images, horizontal=1)
        images = ndd.crop_mirror_normalize(images, crop=[24, 24], mean=[128.0], std=[64.0], dtype=ndd.float32)
        images = ndd.math.clamp(images * 2 + 1, -2.0, 2.0)
        record("batch", ndd.as_tensor(images), ndd.as_tensor(labels), images.batch_size)

image = ndd.imread(FILES[0])
record("one image", np.from_dlpack(image[4:20, ::2].evaluate()), image.shape)
