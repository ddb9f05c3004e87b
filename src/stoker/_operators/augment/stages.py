"""Applies the built-in augmentations, a different one to each sample, with no branches."""

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIInterpType
from stoker._graph.arguments import REQUIRED, Arg
from stoker._graph.call import Call, require
from stoker._graph.operator import Input
from stoker._operators.augment.effects import MOST_PARAMETERS, RECIPES, prepare_jobs
from stoker._operators.class_ids import KeepsIds, filter_for_ids
from stoker._operators.color.tone import ToneKernels, require_countable
from stoker._operators.frames import Frames
from stoker._operators.geometry.warping import BORDERS, NEAREST_OR_LINEAR
from stoker._operators.layouts import labelled

STAGE = ToneKernels(_native.augment, "_operators/augment/stage.cu")


class Augment(KeepsIds, name="_augment"):
    """Takes each sample through its own row of augmentations. On the GPU, a stage is three launches."""

    inputs = (Input("data", "uint8 images or videos, with channels last."),)
    recipes = Arg(str, REQUIRED, "The augmentations.", many=True, choices=tuple(RECIPES))
    parameters = Arg(object, REQUIRED, "Floats, by augmentation and variant: each variant's parameter, padded to 9.")
    choices = Arg(int, REQUIRED, "For each stage, augmentation * variants + variant.", many=True, per_sample=True)
    shape = Arg(float, (1.0, 1.0), "The height and width that relative shifts scale with.", many=True, per_sample=True)
    fill_value = Arg(float, None, "What warps show beyond the image. By default, its edge.")
    interp_type = Arg(DALIInterpType, DALIInterpType.INTERP_LINEAR, "How warps sample.", choices=NEAREST_OR_LINEAR)

    def check(self) -> None:
        parameters = np.asarray(self.parameters, np.float32).reshape(len(self.recipes), -1, MOST_PARAMETERS)
        self._jobs = jobs = np.empty(parameters.shape[:2], _native.AUGMENT_JOB)
        for number, name in enumerate(self.recipes):
            jobs[number] = prepare_jobs(name, parameters[number])
        jobs["filter"], jobs["fill"] = self.interp_type, self.fill_value or 0
        jobs["border"] = BORDERS.index("replicate" if self.fill_value is None else "constant")
        self._needs_luma = not {"color", "contrast"}.isdisjoint(self.recipes)

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        data = self._checked(inputs[0])
        choices = call.vectors("choices")
        require(choices.view(np.uint64) < self._jobs.size, "a choice must name a variant", choices)
        shape = call.vectors("shape")
        if shape.shape[1] < 2:
            raise ValueError(f"'shape' must start with a height and a width, but has {shape.shape[1]} value(s).")
        require(np.isfinite(shape), "'shape' must be finite", shape)
        if data.layout == "HWC":
            return self._apply(call, data, choices, shape)
        frames = Frames(call, data.shapes[:, 0])
        images = frames.unfold(data)
        return frames.fold(self._apply(call, images, frames.of_samples(choices), frames.of_samples(shape)))

    def _checked(self, data: Batch) -> Batch:
        layout = labelled(data, ("HWC", "FHWC")).layout
        if layout not in ("HWC", "FHWC"):
            found = f"the layout '{layout}'" if layout else f"{data.ndim} dimension(s)"
            raise ValueError(f"the input must hold images ('HWC') or videos ('FHWC'), but has {found}.")
        require_countable(data, layout.index("H"))
        channels = data.shapes[:, -1]
        if self._needs_luma and np.count_nonzero(channels - 3):
            rule = "for the color and contrast augmentations, images must have 3 channels, or 1"
            require((channels == 3) | (channels == 1), rule, channels, data.sources)
        return data if data.layout else data.replace(layout=layout)

    def _apply(self, call: Call, images: Batch, choices: np.ndarray, shape: np.ndarray) -> Batch:
        """Plans all the stages at once, so that more of them cost hardly more Python."""
        jobs = self._jobs.take(choices.T)
        if images.holds_ids:
            jobs["filter"] = filter_for_ids(call, "interp_type")
        changes = jobs["effect"] != 0
        height, width, channels = images.shapes.T
        pixels = height * width * np.minimum(channels, 1) * changes
        written = call.allocate((pixels * channels).reshape(-1, 1), images.dtype)
        outputs, addresses, tones = written.addresses.reshape(jobs.shape), images.addresses, jobs["tone"]
        for stage, sources in enumerate(tones["source"]):
            sources[:] = addresses
            addresses = np.where(changes[stage], outputs[stage], addresses)  # an unchanged sample stays where it is
        tones["count"], tones["channels"], tones["output"] = pixels, channels, outputs
        jobs["height"], jobs["width"], jobs["shape"] = height, width, shape[:, :2]
        STAGE.run(call, jobs, tones)
        # The first owner decides whether an output is private, so memory that is shared comes first.
        shared = images.owners if np.count_nonzero(addresses == images.addresses) else ()
        owners = (*shared, *written.owners)
        return Batch(addresses, images.shapes, images.dtype, images.layout, images.gpu, owners, images.sources)
