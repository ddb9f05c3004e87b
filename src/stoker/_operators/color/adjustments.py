"""fn.brightness, contrast, brightness_contrast, hue, saturation, hsv and color_twist."""

from dataclasses import replace
from typing import Any

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, DALIImageType, numpy_dtype
from stoker._graph.arguments import Arg
from stoker._graph.call import Call, require
from stoker._graph.operator import Input
from stoker._graph.remembering import remembered
from stoker._operators.color.chain import ColorChain, ColorStep
from stoker._operators.frames import FrameOperator
from stoker._operators.image.color_space import full_scale
from stoker._operators.layouts import guess_layout, require_channels_last
from stoker._operators.tensor.late_checks import check_values_later

_TYPES = tuple(
    DALIDataType[name] for name in ("UINT8", "INT8", "UINT16", "INT16", "INT32", "FLOAT16", "BFLOAT16", "FLOAT")
)
_LEAST_WHITE = 3  # floats that all lie below it run from 0 to 1, or are standardised

# Hue turns, and saturation scales, the chroma plane of YIQ. These are the coefficients that reproduce DALI's results.
_TO_YIQ = np.array([[0.299, 0.587, 0.114], [0.596, -0.274, -0.321], [0.211, -0.523, 0.311]])
_IN_YIQ = np.array([np.diag([1, 0, 0]), np.diag([0, 1, 1]), [[0, 0, 0], [0, 0, 1], [0, -1, 0]]])
_LUMA, _CHROMA, _TURNED_CHROMA = (np.linalg.inv(_TO_YIQ) @ _IN_YIQ @ _TO_YIQ).reshape(3, 9, 1)


def twist_matrices(hue: np.ndarray, saturation: np.ndarray, gain: np.ndarray) -> np.ndarray:
    """The maps of RGB, as (N, 9), for hues in degrees."""
    angle = np.radians(hue, dtype=np.float64)
    # With the samples along the last axis, NumPy's inner loops are long.
    saturation, gain = saturation.astype(np.float64), gain.astype(np.float64)
    return (gain * (_LUMA + saturation * (np.cos(angle) * _CHROMA + np.sin(angle) * _TURNED_CHROMA))).T


def _gray(dtype: DALIDataType) -> float:
    white = full_scale(dtype)
    return (white + (white > 1)) / 2


def _factor(doc: str, default: float | None = 1.0) -> Arg:
    return Arg(float, default, f"{doc} It may also vary by frame.", per_sample=True)


class Adjustment(FrameOperator):
    """A linear map of each pixel, which is a step of a ColorChain."""

    inputs = (Input("images", "Images, frames or volumes, with channels last."),)
    defers_output = accepts_deferred = True
    passes = ("color",)
    dtype = Arg(
        DALIDataType,
        None,
        "The output's type, to which values are rounded and clamped. By default, the input's.",
        choices=_TYPES,
    )

    def check_images(self, images: ColorChain) -> None:
        """Refuses those that the step cannot take."""

    def step(self, call: Call, source: DALIDataType, dtype: DALIDataType) -> ColorStep:
        """The types are the input's and the output's."""
        raise NotImplementedError

    def execute(self, call: Call, *inputs: Any) -> Any:
        (images,) = inputs
        if images.dtype not in _TYPES:
            names = ", ".join(numpy_dtype(dtype).name for dtype in _TYPES)
            raise TypeError(
                f"the input must be one of {names}, not {numpy_dtype(images.dtype)}. Convert it with fn.cast."
            )
        if isinstance(images, Batch) and not images.layout:
            images = images.replace(layout=guess_layout(images.shapes))
        if any(values.layout.startswith("F") for values in call.per_sample.values()):
            return super().execute(call, images)
        return self.compute(call, images)  # to a sample's one step, its frames are just more pixels

    def output_type(self, source: DALIDataType) -> DALIDataType:
        return source if self.dtype is None else self.dtype

    def compute(self, call: Call, *inputs: Any) -> ColorChain:
        chain = ColorChain.of(call, inputs[0])
        self.check_images(chain)
        dtype = self.output_type(chain.dtype)
        # Constant arguments give one row for all samples, however many a branch leaves.
        own = call if call.per_sample else replace(call, positions=call.positions[:1])
        with np.errstate(over="ignore", invalid="ignore"):
            return chain.then(self._known_step(own, chain.dtype, dtype), dtype)

    @remembered
    def _known_step(self, call: Call, source: DALIDataType, dtype: DALIDataType) -> ColorStep:
        return self.step(call, source, dtype)

    def _value(self, call: Call, name: str, neutral: float) -> np.ndarray:
        """An argument's value for each sample, or one `neutral` for all where it was not given."""
        if name not in self.given:
            return np.array([neutral], np.float32)
        values = call.scalars(name)
        require(np.isfinite(values), f"'{name}' must be finite", values)
        return values

    def _gain_and_offset(self, call: Call, center: np.ndarray | float) -> ColorStep:
        brightness, contrast = self._value(call, "brightness", 1), self._value(call, "contrast", 1)
        return ColorStep(brightness * contrast, brightness * (center - contrast * center))


class _Levels(Adjustment):
    def step(self, call: Call, source: DALIDataType, dtype: DALIDataType) -> ColorStep:
        gain, offset, _ = self._gain_and_offset(call, self._value(call, "contrast_center", _gray(source)))
        return ColorStep(gain, self._value(call, "brightness_shift", 0) * full_scale(dtype) + offset)


class Brightness(_Levels, name="brightness"):
    """Scales and shifts every value: `brightness * input + brightness_shift * white`.

    White is the largest value of an integer output, or 1 for floats.
    """

    brightness = _factor("Multiplies every value.")
    brightness_shift = _factor("Is added afterwards, as a share of white.", 0.0)


class Contrast(_Levels, name="contrast"):
    """Scales each value's distance from a centre: `contrast_center + contrast * (input - contrast_center)`."""

    contrast = _factor("Multiplies the distance from the centre. Zero leaves a flat gray.")
    contrast_center = _factor(
        "The value that stays put. By default, half of the input's white: 128 for uint8, 0.5 for floats.", None
    )


class BrightnessContrast(Brightness, Contrast, name="brightness_contrast"):
    """Changes the contrast as `contrast` does, and then the brightness as `brightness` does, rounding only once."""


class _Twist(Adjustment):
    inputs = (Input("images", "RGB or gray images, frames or volumes, with channels last."),)

    def check_images(self, images: ColorChain) -> None:
        require_channels_last(images.layout)
        if not _native.all_between(channels := images.shapes[:, -1], 3, 4):
            require((channels == 3) | (channels == 1), "images must have 3 channels, or 1", channels, images.sources)

    def step(self, call: Call, source: DALIDataType, dtype: DALIDataType) -> ColorStep:
        # Unlike fn.contrast, DALI's color_twist takes these types for uint8 levels after some arithmetic.
        is_widened = source in (DALIDataType.INT16, DALIDataType.INT32)
        gain, offset, _ = self._gain_and_offset(call, 128 if is_widened else _gray(source))
        gain = gain * self._value(call, "value", 1)
        matrices = twist_matrices(self._value(call, "hue", 0), self._value(call, "saturation", 1), gain)
        is_reversed = self.constants.get("image_type") == DALIImageType.BGR
        return ColorStep(gain, offset, matrices[:, ::-1] if is_reversed else matrices)


_HUE = "Turns the colours about the gray axis, in degrees."
_SATURATION = "Multiplies each colour's distance from gray. Zero leaves a gray image."


def _image_type() -> Arg:
    orders = [order for order in DALIImageType if order != DALIImageType.YCbCr]
    return Arg(
        DALIImageType,
        DALIImageType.RGB,
        "The order of three channels: RGB, or BGR.",
        choices=orders,
        in_checkpoint=False,
    )


class Hue(_Twist, name="hue"):
    """Shifts the hue, by a rotation of the chroma plane of YIQ."""

    hue = _factor(_HUE, 0.0)
    image_type = _image_type()


class Saturation(_Twist, name="saturation"):
    """Makes colours stronger or weaker, and keeps their luma."""

    saturation = _factor(_SATURATION)
    image_type = _image_type()


class Hsv(_Twist, name="hsv"):
    """Changes hue, saturation and value in one linear map of RGB, which is close to the same change made in HSV."""

    hue = _factor(_HUE, 0.0)
    saturation = _factor(_SATURATION)
    value = _factor("Multiplies every channel.")
    dtype = Arg(
        DALIDataType,
        DALIDataType.UINT8,
        "The output's type, to which values are rounded and clamped. Unless it is given, uint16 and int8 stay as they "
        "are, and floats must be levels up to 255.",
        choices=_TYPES,
    )

    def execute(self, call: Call, *inputs: Any) -> Any:
        (images,) = inputs
        if "dtype" not in self.given and full_scale(images.dtype) == 1:
            call.refuse_group()
            images = call.concrete(images)
            check_values_later(call, images, _refuse_unit_range)
        return super().execute(call, images)

    def output_type(self, source: DALIDataType) -> DALIDataType:
        keeps = "dtype" not in self.given and source in (DALIDataType.UINT16, DALIDataType.INT8)
        return source if keeps else self.dtype


def _refuse_unit_range(values: np.ndarray) -> None:
    if values.max() < _LEAST_WHITE and (values % 1).any():
        raise ValueError(
            f"the input's largest value is {float(values.max()):g}, so the default type, uint8, would leave it black. "
            "Pass dtype=types.FLOAT."
        )


class ColorTwist(Hue, Saturation, name="color_twist"):
    """Changes hue, saturation, contrast and brightness, in that order, rounding only once."""

    brightness = _factor("Multiplies every value.")
    contrast = _factor("Multiplies the distance from gray, which is half of white, but 128 for int16 and int32.")
