"""fn.mixup and fn.cutmix."""

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, kernel_type
from stoker._device.kernels import ElementKernel, Kernel
from stoker._graph.arguments import Arg
from stoker._graph.call import Call, require
from stoker._graph.operator import Input, RandomOperator
from stoker._operators.checks import chances
from stoker._operators.class_ids import KeepsIds
from stoker._operators.layouts import find_spatial, labelled
from stoker._operators.random.host_draws import draw_beta, draw_fractions
from stoker._operators.tensor.late_checks import check_values_later

_SOURCE = "_operators/mixing/mix.cu"
BLEND = ElementKernel(_native.blend_samples, Kernel(_SOURCE, "blend_samples"))
PASTE_BOX = ElementKernel(_native.paste_box, Kernel(_SOURCE, "paste_box"))
MIX_LABELS = ElementKernel(_native.mix_labels, Kernel(_SOURCE, "mix_labels"))
_MOST_CLASSES = 1 << 24  # float32 tells whole numbers apart up to here


def _pair_up(layout: np.dtype, source: Batch, output: Batch) -> np.ndarray:
    jobs = np.zeros(len(source), layout)
    jobs["count"], jobs["output"] = output.volumes, output.addresses
    jobs["own"], jobs["partner"] = source.addresses, np.roll(source.addresses, 1)
    return jobs


class Mixing(RandomOperator):
    inputs = (
        Input("images", "Samples of one shape."),
        Input("labels", "For each sample, a class number, or a vector with a share for each class."),
    )
    num_classes = Arg(int, None, "How many classes there are. Labels that are class numbers need it.", minimum=1)
    alpha = Arg(float, 1.0, "A sample's own share is drawn from Beta(alpha, alpha).", per_sample=True)
    probability = Arg(float, 1.0, "The chance that a sample is mixed at all.", per_sample=True)
    label_smoothing = Arg(float, 0.0, "The share of each label that is spread evenly over the classes.")

    @property
    def output_count(self) -> int:
        return 2

    def check(self) -> None:
        if not 0 <= self.label_smoothing <= 1:
            raise ValueError(f"'label_smoothing' must be between 0 and 1, not {self.label_smoothing}.")
        if (self.num_classes or 0) > _MOST_CLASSES:
            raise ValueError(f"'num_classes' must be at most {_MOST_CLASSES}, not {self.num_classes}.")

    def mix_images(self, call: Call, images: Batch, shares: np.ndarray, places: np.ndarray) -> tuple[Batch, np.ndarray]:
        """Gives the images, and the share that each really kept. `places` holds three fractions for each."""
        raise NotImplementedError

    def execute(self, call: Call, *inputs: Batch) -> list[Batch]:
        images, labels = inputs
        for name, batch, remedy in (("images", images, " Resize or crop them first."), ("labels", labels, "")):
            if not batch.is_uniform:
                raise ValueError(f"the {name} must have one shape, but {batch.describe_raggedness()}.{remedy}")
        chance, fractions = chances(call, "probability"), draw_fractions(call, 4)
        shares = np.where(fractions[:, 0] < chance, draw_beta(call, call.scalars("alpha")), 1)
        mixed, shares = self.mix_images(call, images, shares, fractions[:, 1:])
        return [mixed, self._mix_labels(call, labels, shares)]

    def _mix_labels(self, call: Call, labels: Batch, shares: np.ndarray) -> Batch:
        shape = labels.dense_shape[1:]
        if len(shape) > 1:
            raise ValueError(f"a label must be a class number or a vector of shares, but has the shape {shape}.")
        is_soft = shape not in ((), (1,))
        classes = shape[0] if is_soft else self.num_classes
        if classes is None:
            raise ValueError("the labels are class numbers, so 'num_classes' is needed.")
        if self.num_classes not in (None, classes):
            raise ValueError(f"'num_classes' is {self.num_classes}, but each label has {classes} values.")
        if not is_soft:
            self._check_classes(call, labels)
        output = call.allocate(np.full((len(labels), 1), classes), DALIDataType.FLOAT)
        jobs = _pair_up(_native.MIX_LABELS_JOB, labels, output)
        jobs["weight"], jobs["smoothing"] = shares, self.label_smoothing
        jobs["source_type"], jobs["is_soft"] = kernel_type(labels.dtype), is_soft
        MIX_LABELS.run(call.lane, jobs, call.on_gpu)
        return output

    def _check_classes(self, call: Call, labels: Batch) -> None:
        def check(values: np.ndarray) -> None:
            numbers = values.astype(np.float64)
            valid = (numbers >= 0) & (numbers < self.num_classes) & (numbers == np.floor(numbers))
            require(valid, f"a class must be a whole number from 0 to {self.num_classes - 1}", values, labels.sources)

        check_values_later(call, labels, check)


class Mixup(Mixing, name="mixup"):
    """Blends each sample with the one before it in the batch, and their labels in the same proportion.

    Gives the samples, and float32 labels with a share for each class. Every sample draws its own proportion.
    """

    dtype = Arg(DALIDataType, None, "The blended samples' type. By default, the input's. Blending is in float32.")

    def mix_images(self, call: Call, images: Batch, shares: np.ndarray, places: np.ndarray) -> tuple[Batch, np.ndarray]:
        output = call.allocate(images.shapes, images.dtype if self.dtype is None else self.dtype, images.layout)
        jobs = _pair_up(_native.MIXUP_JOB, images, output)
        jobs["weight"] = shares
        jobs["source_type"], jobs["output_type"] = kernel_type(images.dtype), kernel_type(output.dtype)
        BLEND.run(call.lane, jobs, call.on_gpu)
        return output, shares


class Cutmix(Mixing, KeepsIds, name="cutmix"):
    """Fills a random box of each image from the one before it in the batch, and mixes their labels by area.

    Gives the images, and float32 labels with a share for each class. The box has the image's proportions and a random
    centre, and is cut off at the edges; the labels follow what is left of it. All frames of a sequence share a box.
    """

    def mix_images(self, call: Call, images: Batch, shares: np.ndarray, places: np.ndarray) -> tuple[Batch, np.ndarray]:
        spatial = find_spatial(labelled(images).layout, images.ndim)
        extents, ndim = images.shapes[:, spatial.axes], spatial.ndim
        centres, halves = places[:, :ndim] * extents, (1 - shares[:, None]) ** (1 / ndim) * extents / 2
        begin, end = (np.rint(edge).clip(0, extents) for edge in (centres - halves, centres + halves))

        output = call.allocate(images.shapes, images.dtype, images.layout)
        jobs = _pair_up(_native.CUTMIX_JOB, images, output)
        jobs["shape"], jobs["end"], jobs["element_bytes"] = 1, 1, images.itemsize
        pixel = images.shapes[:, spatial.first + ndim :].prod(axis=1)
        for field, values in (("shape", extents), ("begin", begin), ("end", end)):
            jobs[field][:, -ndim:] = values
            jobs[field][:, -1] *= pixel
        PASTE_BOX.run(call.lane, jobs, call.on_gpu)
        return output, 1 - (end - begin).prod(axis=1) / np.maximum(extents.prod(axis=1), 1)
