"""fn.warp_affine and fn.rotate."""

from collections.abc import Sequence
from types import MappingProxyType

import numpy as np

from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, DALIInterpType
from stoker._graph.arguments import REQUIRED, Arg
from stoker._graph.call import Call
from stoker._graph.operator import Input
from stoker._graph.remembering import remembered
from stoker._operators.checks import count_given
from stoker._operators.frames import Frames, is_sequence
from stoker._operators.geometry import warping
from stoker._operators.geometry.matrices import affine, rotations, set_matrices
from stoker._operators.table_arguments import table

_IMAGES = "Images, volumes or sequences of either: uint8, uint16, int16, int32 or float."
_OVERHANG = 0.01  # pixels of a rotated image that may be cut off rather than widen the canvas


class AffineWarp(warping.Warp):
    layouts = warping.IMAGE_LAYOUTS + warping.VOLUME_LAYOUTS
    renamed = MappingProxyType({"output_dtype": "dtype"})

    size = Arg(
        float,
        (),
        "The output's ([depth,] height, width). Constants are rounded, and per-sample values truncated.",
        many=True,
        per_sample=True,
    )
    dtype = Arg(DALIDataType, None, "The output's type. By default, the input's.")
    fill_value = Arg(float, None, "The value outside the input. By default, the nearest edge pixel is repeated.")
    interp_type = Arg(
        DALIInterpType, DALIInterpType.INTERP_LINEAR, warping.FILTER_HELP, choices=warping.NEAREST_OR_LINEAR
    )

    def requested_sizes(self, call: Call, images: Batch) -> np.ndarray:
        return warping.requested_sizes(call, images, rounds="size" not in call.per_sample)

    def unmapped(self, call: Call, images: Batch, sizes: np.ndarray, kernel: DALIInterpType) -> warping.WarpPlan:
        """A plan that lacks only its matrices."""
        plan = warping.plan_warp(call, images, sizes, kernel, self.fill_value, self.dtype).writable()
        plan.jobs["mapping"] = warping.WarpMapping.AFFINE if sizes.shape[1] == 2 else warping.WarpMapping.VOLUME
        return plan


class WarpAffine(AffineWarp, name="warp_affine"):
    """Applies an affine transform. Points are (x, y[, z]), and (0, 0) is the outer corner of the first pixel."""

    inputs = (Input("data", _IMAGES), Input("mtx", "In place of `matrix`; it may be on the GPU.", optional=True))
    matrix = table(float, (), "2x3 for images and 3x4 for volumes, by rows. It may vary by frame.")
    inverse_map = Arg(bool, True, "Whether the matrix maps the output to the input, rather than the other way.")

    def asks_for_depth(self, call: Call, inputs: Sequence[Batch]) -> bool:
        return count_given(call, "matrix") == 12 or any((given.shapes[:, -2:] == (3, 4)).all() for given in inputs)

    def compute(self, call: Call, *inputs: Batch) -> Batch:
        images, *given = inputs
        plan = self._plan if given else self._known_plan
        return plan(call, images, self.filter_for(call, images), *given).run(call, images)

    def _plan(self, call: Call, images: Batch, kernel: DALIInterpType, given: Batch | None = None) -> warping.WarpPlan:
        plan = self.unmapped(call, images, self.requested_sizes(call, images), kernel)
        ndim = warping.extents_of(images).shape[1]
        set_matrices(call, plan.jobs, given, (ndim, ndim + 1), invert=not self.inverse_map)
        return plan

    _known_plan = remembered(_plan)


class Rotate(AffineWarp, name="rotate"):
    """Rotates about the centre. By default the canvas grows to hold the result, or all the frames of a sequence."""

    inputs = (Input("input", _IMAGES),)
    angle = Arg(
        float,
        REQUIRED,
        "In degrees: anticlockwise for images, right-handed about `axis` for volumes. It may vary by frame.",
        per_sample=True,
    )
    axis = Arg(
        float, None, "The (x, y, z) that volumes turn about; images need none. It may vary by frame.", True, True
    )
    keep_size = Arg(bool, False, "Keeps the input's size, unless `size` is given.")

    def asks_for_depth(self, call: Call, inputs: Sequence[Batch]) -> bool:
        return "axis" in self.given

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        images = self.checked(call, *inputs)
        if not is_sequence(images):
            return super().execute(call, images)
        frames = Frames(call, images.shapes[:, 0])
        call, images = frames.unfolded_call(), frames.unfold(images)
        return frames.fold(self._plan(call, images, self.filter_for(call, images), frames).run(call, images))

    def compute(self, call: Call, *inputs: Batch) -> Batch:
        (images,) = inputs
        return self._known_plan(call, images, self.filter_for(call, images), None).run(call, images)

    def _plan(self, call: Call, images: Batch, kernel: DALIInterpType, frames: Frames | None) -> warping.WarpPlan:
        extents, angles = warping.extents_of(images)[:, ::-1], call.scalars("angle")
        if extents.shape[1] == 2:
            to_source = rotations(angles, None)  # y points down
        elif "axis" in self.given:
            to_source = rotations(angles, call.vectors("axis")).transpose(0, 2, 1)
        else:
            raise ValueError("volumes need an 'axis' to turn about, such as (0, 0, 1).")
        if self.keep_size or self.size or "size" in call.per_sample:
            sizes = self.requested_sizes(call, images)
        else:
            sizes = enclosing_canvas(extents, to_source, frames)[:, ::-1]
        plan = self.unmapped(call, images, sizes, kernel)
        # Rounding error would otherwise keep right angles from being exact.
        matrices = affine(np.where(np.abs(to_source) < 5e-7, 0, to_source), sizes[:, ::-1] / 2, extents / 2)
        size = matrices.shape[1] * matrices.shape[2]
        plan.jobs["matrix"][:, :size] = matrices.reshape(-1, size)
        return plan

    _known_plan = remembered(_plan)


def enclosing_canvas(extents: np.ndarray, to_source: np.ndarray, frames: Frames | None) -> np.ndarray:
    """Each side is odd or even like the input's side that runs most nearly along it, which keeps the centre sharp."""
    shares = np.abs(to_source)
    sizes = np.ceil((extents[:, None, :] @ shares)[:, 0] - _OVERHANG).astype(np.int64)
    if extents.shape[1] == 3:
        shares += 1e-6 * np.eye(3)  # at 45 degrees, a volume's sides keep their own parity
    odd = np.take_along_axis(extents, shares.argmax(axis=1), axis=1) % 2
    if frames is not None:
        sizes = frames.of_samples(np.maximum.reduceat(sizes, frames.firsts))
        odd = frames.of_samples(np.add.reduceat(2 * odd - 1, frames.firsts) > 0)
    return sizes + (sizes + odd) % 2
