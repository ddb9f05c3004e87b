"""What each built-in augmentation asks of the stage's kernel."""

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from stoker import _native
from stoker._operators.color.adjustments import twist_matrices
from stoker._operators.color.tone import Curve

MOST_PARAMETERS = 9


class Effect(IntEnum):
    """Effect in stage.h."""

    NONE = 0
    TONE = 1
    MIX = 2
    FILTER = 3
    WARP = 4
    WARP_ABOUT_CENTRE = 5
    WARP_BY_HEIGHT = 6
    WARP_BY_WIDTH = 7


class EffectRecipe(NamedTuple):
    effect: Effect
    shape: tuple[int, ...] | None = None  # of its parameter, if it has one
    curve: Curve = Curve.NONE
    matrices: Callable[[np.ndarray], np.ndarray] | None = None  # from a row of parameters for each job


def _affine(*entries: np.ndarray | float) -> np.ndarray:
    return np.stack(np.broadcast_arrays(*entries), axis=1)


def _shears(parameters: np.ndarray) -> np.ndarray:
    x, y = parameters[:, 0], parameters[:, 1]
    return _affine(1, -x, 0, -y, 1, 0) / (1 - x * y)[:, None]


def _shifts(parameters: np.ndarray) -> np.ndarray:
    return _affine(1, 0, -parameters[:, 0], 0, 1, -parameters[:, 1])


def _rotations(parameters: np.ndarray) -> np.ndarray:
    angle = np.radians(parameters[:, 0], dtype=np.float64)
    return _affine(np.cos(angle), -np.sin(angle), 0, np.sin(angle), np.cos(angle), 0)


def _saturations(parameters: np.ndarray) -> np.ndarray:
    return twist_matrices(np.zeros(1), parameters[:, 0], np.ones(1))


RECIPES = {
    "identity": EffectRecipe(Effect.NONE),
    "shear": EffectRecipe(Effect.WARP, (2,), matrices=_shears),
    "translate": EffectRecipe(Effect.WARP, (2,), matrices=_shifts),
    "translate_by_height": EffectRecipe(Effect.WARP_BY_HEIGHT, (2,), matrices=_shifts),
    "translate_by_width": EffectRecipe(Effect.WARP_BY_WIDTH, (2,), matrices=_shifts),
    "rotate": EffectRecipe(Effect.WARP_ABOUT_CENTRE, (), matrices=_rotations),
    "color": EffectRecipe(Effect.MIX, (), matrices=_saturations),
    "sharpness": EffectRecipe(Effect.FILTER, (3, 3), matrices=np.asarray),
    "brightness": EffectRecipe(Effect.TONE, (), Curve.BRIGHTNESS),
    "contrast": EffectRecipe(Effect.TONE, (), Curve.CONTRAST),
    "posterize": EffectRecipe(Effect.TONE, (), Curve.POSTERIZE),
    "solarize": EffectRecipe(Effect.TONE, (), Curve.SOLARIZE),
    "solarize_add": EffectRecipe(Effect.TONE, (), Curve.SOLARIZE_ADD),
    "invert": EffectRecipe(Effect.TONE, None, Curve.SOLARIZE),  # from level 0 up
    "auto_contrast": EffectRecipe(Effect.TONE, None, Curve.AUTO_CONTRAST),
    "equalize": EffectRecipe(Effect.TONE, None, Curve.EQUALIZE),
}
"""Serialized pipelines hold these names."""


def prepare_jobs(name: str, parameters: np.ndarray) -> np.ndarray:
    """A job for each row of parameters, with all that does not depend on the image."""
    recipe, jobs = RECIPES[name], np.zeros(len(parameters), _native.AUGMENT_JOB)
    jobs["effect"], jobs["tone"]["curve"], jobs["tone"]["amount"] = recipe.effect, recipe.curve, parameters[:, 0]
    if recipe.matrices:
        with np.errstate(all="ignore"):
            matrices = recipe.matrices(parameters)
            jobs["matrix"][:, : matrices.shape[1]] = matrices
    if not (np.isfinite(parameters).all() and np.isfinite(jobs["matrix"]).all()):
        raise ValueError(f"the magnitudes of {name} must give a finite transformation. Check its 'mag_range'.")
    return jobs
