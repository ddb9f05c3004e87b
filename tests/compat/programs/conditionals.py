"""Augmentations as objects that decide for each sample, in a pipeline that is defined by a method."""

from nvidia.dali import fn, math, pipeline_def, types
from recording import ROOT, record


class Sometimes:
    def __init__(self, transform):
        self.transform = transform

    def __call__(self, image, wanted):
        if wanted:
            image = self.transform(image)
        return image


def solarize(image):
    dark = image < 128
    return fn.cast(dark * image + (dark ^ True) * (255 - image), dtype=types.UINT8)


class DataModule:
    def __init__(self):
        self.steps = [Sometimes(solarize), Sometimes(lambda image: fn.flip(image, vertical=1))]

    @pipeline_def(enable_conditionals=True)
    def pipeline(self):
        jpegs, labels = fn.readers.file(file_root=str(ROOT))
        image, label = fn.decoders.image(jpegs), labels[0]
        height, width = image.shape()[0], image.shape()[1]
        image = self.steps[0](image, width > 60 and not label == 1)  # noqa: SIM201
        image = self.steps[1](image, height < 50 or label == 2)
        if label == 0:
            image, weight = fn.crop(image, crop=[12, 12]), 0.5
        elif label == 1:
            image, weight = image[2:-2, ::3], 1.0
        else:
            image, weight = math.max(image, types.Constant(100).uint8()), 2.0
        return image, label * weight


pipe = DataModule().pipeline(batch_size=4, num_threads=2, device_id=None)
for _ in range(4):
    images, weights = pipe.run()
    record("batch", weights.as_array(), *images)
