"""fn.transforms: affine matrices of n rows and n + 1 columns, for warp_affine and coord_transform."""

from functools import reduce

import numpy as np

from stoker._data.batch import Batch
from stoker._graph.arguments import REQUIRED, Arg
from stoker._graph.call import Call, require
from stoker._graph.operator import Input, Operator
from stoker._operators.frames import Frames, is_sequence
from stoker._operators.geometry.matrices import affine, rotations
from stoker._operators.table_arguments import table

_MAX_NDIM = 64


def _vector(default: object, doc: str) -> Arg:
    return Arg(float, default, f"{doc} It may vary by frame.", many=True, per_sample=True)


class MatrixTransform(Operator):
    """The output is a sequence if any input or argument is."""

    devices = ("cpu",)
    inputs = (Input("input", "A transform to apply before this one.", optional=True),)
    reverse_order = Arg(bool, False, "Applies the transforms in the opposite order.")

    def own(self, call: Call, ndim: int) -> np.ndarray | None:
        """The operator's own matrices. `ndim` is the input's, or 1 if there is none."""
        raise NotImplementedError

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        lengths = [batch.shapes[:, 0] for batch in (*inputs, *call.per_sample.values()) if is_sequence(batch)]
        if not lengths:
            return self._compute(call, *inputs)
        frames = Frames(call, reduce(lambda counts, more: np.where(counts == 1, more, counts), lengths))
        spread = [frames.spread(batch, f"input {number}") for number, batch in enumerate(inputs)]
        return frames.fold(self._compute(frames.unfolded_call(), *spread))

    def _compute(self, call: Call, *inputs: Batch) -> Batch:
        steps = [_read(call, batch) for batch in inputs]
        if (own := self.own(call, steps[0].shape[1] if steps else 1)) is not None:
            steps.append(own)
        if len(ranks := {step.shape[1] for step in steps}) > 1:
            raise ValueError(f"transforms of {min(ranks)} and of {max(ranks)} dimensions cannot be combined.")
        combined = reduce(_then, steps[::-1] if self.reverse_order else steps)
        return Batch.from_dense(combined.astype(np.float32), "**")


def _read(call: Call, batch: Batch) -> np.ndarray:
    shapes = batch.shapes
    is_affine = shapes[:, 1] == shapes[:, 0] + 1 if batch.ndim == 2 else np.zeros(len(batch), bool)
    require(is_affine, "a transform must have n rows and n + 1 columns", shapes)
    return call.readable(batch).dense().astype(np.float64)


def _then(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    product = second[:, :, :-1] @ first
    product[:, :, -1] += second[:, :, -1]
    return product


def _diagonal(factors: np.ndarray) -> np.ndarray:
    if not 0 < factors.shape[1] <= _MAX_NDIM:
        raise ValueError(f"a transform must have from 1 to {_MAX_NDIM} dimensions, not {factors.shape[1]}.")
    return np.where(np.eye(factors.shape[1], dtype=bool), factors[:, None, :], np.float64(0))


def _per_axis(call: Call, name: str, ndim: int) -> np.ndarray:
    """A lone value is repeated for `ndim` axes."""
    values = call.vectors(name)
    return values.repeat(min(ndim, _MAX_NDIM + 1), axis=1) if values.shape[1] == 1 else values


class Centred(MatrixTransform):
    center = _vector(None, "The point that stays where it is. By default, the origin.")

    def about_centre(self, call: Call, linear: np.ndarray) -> np.ndarray:
        centres = call.vectors("center", linear.shape[1]) if "center" in self.given else np.zeros(linear.shape[:2])
        return affine(linear, centres, centres)


class Combine(MatrixTransform, name="transforms.combine"):
    """Gives the one transform that does what the inputs do, applied in the order given."""

    inputs = (Input("input_0", "A transform."), Input("input_1", "One or more further transforms."))  # type: ignore[assignment]
    variadic = True

    def own(self, call: Call, ndim: int) -> None:
        return None


class Translation(MatrixTransform, name="transforms.translation"):
    """Gives the matrix of a shift."""

    offset = _vector(REQUIRED, "The shift along each axis.")

    def own(self, call: Call, ndim: int) -> np.ndarray:
        offsets = _per_axis(call, "offset", ndim)
        return np.concatenate([_diagonal(np.ones_like(offsets)), offsets[:, :, None]], axis=2)


class Scale(Centred, name="transforms.scale"):
    """Gives the matrix of a scaling."""

    scale = _vector(REQUIRED, "The factor for each axis, or one for all.")
    ndim = Arg(int, None, "The number of axes, if `scale` is a lone value. By default the input's, or 1.", minimum=1)

    def own(self, call: Call, ndim: int) -> np.ndarray:
        return self.about_centre(call, _diagonal(_per_axis(call, "scale", self.ndim or ndim)))


class Rotation(Centred, name="transforms.rotation"):
    """Gives the matrix of a rotation: in the plane, or in space if there is an `axis`."""

    angle = Arg(
        float,
        REQUIRED,
        "Degrees from x towards y, or right-handed about `axis`. It may vary by frame.",
        per_sample=True,
    )
    axis = _vector(None, "The (x, y, z) to turn about, of any length but zero.")

    def own(self, call: Call, ndim: int) -> np.ndarray:
        axes = call.vectors("axis") if "axis" in self.given else None
        return self.about_centre(call, rotations(call.scalars("angle"), axes))


class Shear(Centred, name="transforms.shear"):
    """Gives the matrix of a shear. A factor `ab` is how far a point moves along a for each unit of its b."""

    shear = table(float, None, "The factors (xy, yx), or (xy, xz, yx, yz, zx, zy). They may vary by frame.")
    angles = table(float, None, "In place of `shear`: angles from -90 to 90 degrees, whose tangents are the factors.")

    def check(self) -> None:
        self.exclusive("shear", "angles")
        if not self.given & {"shear", "angles"}:
            raise ValueError("give either 'shear' or 'angles'.")

    def own(self, call: Call, ndim: int) -> np.ndarray:
        name = "shear" if "shear" in self.given else "angles"
        factors = call.vectors(name)
        if factors.shape[1] not in (2, 6):
            raise ValueError(f"'{name}' must have 2 values for the plane or 6 for space, not {factors.shape[1]}.")
        if name == "angles":
            require(np.abs(factors) <= 90, "'angles' must be between -90 and 90 degrees", factors)
            factors = np.tan(np.radians(factors, dtype=np.float64))
        size = 2 if factors.shape[1] == 2 else 3
        linear = np.ones((len(factors), size, size))
        linear[:, ~np.eye(size, dtype=bool)] = factors
        return self.about_centre(call, linear)


class CropTransform(MatrixTransform, name="transforms.crop"):
    """Gives the matrix that maps one box onto another. A lone value stands for every axis."""

    from_start = _vector((0.0,), "The corner that goes to `to_start`.")
    from_end = _vector((1.0,), "The corner that goes to `to_end`.")
    to_start = _vector((0.0,), "Where `from_start` goes.")
    to_end = _vector((1.0,), "Where `from_end` goes.")
    absolute = Arg(bool, False, "Swaps any start that is beyond its end, so that nothing is mirrored.")

    def own(self, call: Call, ndim: int) -> np.ndarray:
        names = ("from_start", "from_end", "to_start", "to_end")
        given = [call.vectors(name) for name in names]
        longest = max(values.shape[1] for values in given)
        ndim = longest if longest > 1 else ndim
        corners = np.empty((4, call.batch_size, ndim))
        for index, (name, values) in enumerate(zip(names, given, strict=True)):
            if values.shape[1] not in (0, 1, ndim):
                raise ValueError(f"'{name}' must have 1 or {ndim} values, like the others, not {values.shape[1]}.")
            corners[index] = values if values.shape[1] else name.endswith("end")
        if self.absolute:
            corners = np.sort(corners.reshape(2, 2, -1, ndim), axis=1).reshape(corners.shape)
        from_start, from_end, to_start, to_end = corners
        require(from_end != from_start, "'from_end' must differ from 'from_start' on every axis", from_end)
        return affine(_diagonal((to_end - to_start) / (from_end - from_start)), from_start, to_start)
