"""The built-in augmentations, for images ('HWC') and videos ('FHWC').

Called directly, each runs the operators written here. A policy gives all of them to one kernel instead, for which
_scheme.py has a table.
"""

from typing import Any

import numpy as np

from stoker import types
from stoker.auto_aug.core import augmentation
from stoker.auto_aug.core._modes import on_cpu, operators_for

_WHITE = types.Constant(255, types.UINT8)
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def warp_x_param(magnitude: Any) -> list[Any]:
    """The (x, y) of a shear or a shift along the rows."""
    return [magnitude, 0]


def warp_y_param(magnitude: Any) -> list[Any]:
    """The (x, y) of a shear or a shift along the columns."""
    return [0, magnitude]


def shift_enhance_range(magnitude: Any) -> Any:
    """The factor for a magnitude at which 0 changes nothing."""
    return 1 + magnitude


def sharpness_kernel(magnitude: Any) -> np.ndarray:
    """The 3x3 filter that moves an image away from its smoothed self: 0 changes nothing, and -1 smooths."""
    unchanged = np.zeros((3, 3), np.float32)
    unchanged[1, 1] = 1
    smooth = (1 + 4 * unchanged) / np.float32(13)
    return (unchanged + magnitude * (unchanged - smooth)).astype(np.float32)


def sharpness_kernel_shifted(magnitude: Any) -> np.ndarray:
    """The same for a factor: 1 changes nothing, and 0 smooths."""
    return sharpness_kernel(magnitude - 1)


def poster_mask_uint8(magnitude: Any) -> np.ndarray:
    """The mask that keeps so many high bits, from 1 to 8. A negative number keeps all."""
    bits = round(float(magnitude))
    return np.array(0xFF00 >> max(bits, 1) & 0xFF if 0 <= bits < 8 else 0xFF, np.uint8)


def solarize_add_shift(shift: Any) -> np.uint8:
    """The whole number of levels that `solarize_add` adds."""
    if not 0 <= shift < 128:
        raise ValueError(f"The magnitude of solarize_add must be at least 0 and below 128, not {shift}.")
    return np.uint8(shift)


def _warp(data: Any, matrix: Any, fill_value: Any, interp_type: Any) -> Any:
    return operators_for(data).warp_affine(
        data, matrix=matrix, inverse_map=False, fill_value=fill_value, interp_type=interp_type
    )


def _shear(data: Any, shear: Any, fill_value: Any, interp_type: Any) -> Any:
    return _warp(data, operators_for(data).transforms.shear(shear=shear), fill_value, interp_type)


def _translate(data: Any, offset: Any, fill_value: Any, interp_type: Any) -> Any:
    return _warp(data, operators_for(data).transforms.translation(offset=offset), fill_value, interp_type)


def _extent(shape: Any, axis: int) -> Any:
    return on_cpu(getattr(shape, "slice", shape)[axis])


@augmentation(mag_range=(0, 0.3), randomly_negate=True, mag_to_param=warp_x_param)
def shear_x(data: Any, shear: Any, fill_value: Any = 128, interp_type: Any = None) -> Any:
    """Shifts each row in proportion to its distance from the top."""
    return _shear(data, shear, fill_value, interp_type)


@augmentation(mag_range=(0, 0.3), randomly_negate=True, mag_to_param=warp_y_param)
def shear_y(data: Any, shear: Any, fill_value: Any = 128, interp_type: Any = None) -> Any:
    """Shifts each column in proportion to its distance from the left."""
    return _shear(data, shear, fill_value, interp_type)


@augmentation(mag_range=(0.0, 1.0), randomly_negate=True, mag_to_param=warp_x_param)
def translate_x(data: Any, rel_offset: Any, shape: Any, fill_value: Any = 128, interp_type: Any = None) -> Any:
    """Shifts to the right, by a share of the width in `shape`."""
    return _translate(data, rel_offset * _extent(shape, 1), fill_value, interp_type)


@augmentation(mag_range=(0, 250), randomly_negate=True, mag_to_param=warp_x_param, name="translate_x")
def translate_x_no_shape(data: Any, offset: Any, fill_value: Any = 128, interp_type: Any = None) -> Any:
    """Shifts to the right, in pixels."""
    return _translate(data, offset, fill_value, interp_type)


@augmentation(mag_range=(0.0, 1.0), randomly_negate=True, mag_to_param=warp_y_param)
def translate_y(data: Any, rel_offset: Any, shape: Any, fill_value: Any = 128, interp_type: Any = None) -> Any:
    """Shifts down, by a share of the height in `shape`."""
    return _translate(data, rel_offset * _extent(shape, 0), fill_value, interp_type)


@augmentation(mag_range=(0, 250), randomly_negate=True, mag_to_param=warp_y_param, name="translate_y")
def translate_y_no_shape(data: Any, offset: Any, fill_value: Any = 128, interp_type: Any = None) -> Any:
    """Shifts down, in pixels."""
    return _translate(data, offset, fill_value, interp_type)


@augmentation(mag_range=(0, 30), randomly_negate=True)
def rotate(data: Any, angle: Any, fill_value: Any = 128, interp_type: Any = None, rotate_keep_size: bool = True) -> Any:
    """Turns counter-clockwise about the centre, in degrees."""
    return operators_for(data).rotate(
        data, angle=angle, fill_value=fill_value, interp_type=interp_type, keep_size=rotate_keep_size
    )


@augmentation(mag_range=(0, 0.9), randomly_negate=True, mag_to_param=shift_enhance_range)
def brightness(data: Any, parameter: Any) -> Any:
    """Multiplies every level."""
    return operators_for(data).brightness(data, brightness=parameter)


@augmentation(mag_range=(0, 0.9), randomly_negate=True, mag_to_param=shift_enhance_range)
def contrast(data: Any, parameter: Any) -> Any:
    """Multiplies each level's distance from the mean luma of its image or frame."""
    api = operators_for(data)
    means = api.reductions.mean(data, axis_names="HW", keep_dims=True)
    luma = api.reductions.sum(means * _LUMA, axis_names="C", keep_dims=True)
    return api.cast_like(data * parameter + (luma - parameter * luma), data)


@augmentation(mag_range=(0, 0.9), randomly_negate=True, mag_to_param=shift_enhance_range)
def color(data: Any, parameter: Any) -> Any:
    """Multiplies the saturation."""
    return operators_for(data).saturation(data, saturation=parameter)


@augmentation(mag_range=(0, 0.9), randomly_negate=True, mag_to_param=sharpness_kernel, param_device="auto")
def sharpness(data: Any, kernel: Any) -> Any:
    """Sharpens, or with a negative magnitude smooths."""
    return operators_for(data).filter(data, kernel)


@augmentation(mag_range=(0, 4), mag_to_param=poster_mask_uint8, param_device="auto")
def posterize(data: Any, mask: Any) -> Any:
    """Keeps only so many of each level's high bits."""
    return data & mask


@augmentation(mag_range=(256, 0), param_device="auto")
def solarize(data: Any, threshold: Any) -> Any:
    """Inverts the levels from the threshold up."""
    return (data < threshold) * data + (data >= threshold) * (_WHITE - data)


@augmentation(mag_range=(0, 110), mag_to_param=solarize_add_shift, param_device="auto")
def solarize_add(data: Any, shift: Any) -> Any:
    """Raises the levels below 128."""
    return data + (data < 128) * shift


@augmentation
def invert(data: Any, _: Any) -> Any:
    """Gives the negative."""
    return _WHITE - data


@augmentation
def equalize(data: Any, _: Any) -> Any:
    """Flattens the histogram of each channel."""
    return operators_for(data).equalize(data)


@augmentation
def auto_contrast(data: Any, _: Any) -> Any:
    """Stretches each channel to span 0 to 255. One that holds a single level is left as it is."""
    api = operators_for(data)
    lowest = api.reductions.min(data, axis_names="HW", keep_dims=True)
    span = api.reductions.max(data, axis_names="HW", keep_dims=True) - lowest
    return api.cast_like((data - lowest * (span != 0)) * (255.0 / (span + (span == 0) * 255)), data)


@augmentation
def identity(data: Any, _: Any) -> Any:
    """Changes nothing."""
    return data
