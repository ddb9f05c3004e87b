"""A block that names its pipeline, inside a function, with a helper that prints the batches."""

import numpy as np

import stoker


def show(batch):
    for i in range(len(batch)):
        sample = batch[i]
        print(sample.shape(), np.asarray(sample.as_cpu()).mean().round(3))


def main(root, side):
    with stoker.Pipeline(3, 2, 0) as pipeline:
        images = stoker.fn.decoders.image(stoker.fn.readers.file(file_root=root)[0], device="mixed")
        pipeline.set_outputs(stoker.fn.resize(images, resize_shorter=side))
    for _ in range(2):
        (images,) = pipeline.run()
        show(images)


if __name__ == "__main__":
    main("photos", 20)
