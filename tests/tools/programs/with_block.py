"""A `with pipe:` block, with DALI's imports under aliases."""

import numpy as np
import nvidia.dali as dali
import nvidia.dali.fn as F
from nvidia.dali import math as dmath

BATCH = 5
MEAN = np.array([120, 115, 100], dtype=np.float32)

pipe = dali.Pipeline(batch_size=BATCH, num_threads=1, device_id=None, prefetch_queue_depth=1)
with pipe:
    encoded, label = F.readers.file(file_root="photos")
    image = F.decoders.image(encoded)
    # The top left corner, less the mean colour.
    corner = dmath.clamp(image[:8, :8] - MEAN, -50.0, 50.0)
    pipe.set_outputs(corner, image.shape()[0], label[0] * 2 + 1)

for _ in range(4):
    outputs = pipe.run()
    for output in outputs:
        print(np.array(output.as_tensor()).sum(), output.dtype == dali.types.FLOAT)
    print(outputs[0].at(BATCH - 1)[0, 0])
