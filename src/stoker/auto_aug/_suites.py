"""Parts that the standard sets of augmentations share."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from stoker.auto_aug import augmentations as built_in
from stoker.auto_aug.core._augmentation import Augmentation, keywords_of
from stoker.auto_aug.core._modes import refusal


def variants(*names: str, **settings: Any) -> list[Augmentation]:
    return [getattr(built_in, name).augmentation(**settings) for name in names]


# The factor is the magnitude itself, as in the AutoAugment paper, so the middle bin changes nothing.
PLAIN_FACTORS = (
    *variants("brightness", "contrast", "color", mag_range=(0.1, 1.9), randomly_negate=False, mag_to_param=None),
    *variants("sharpness", mag_range=(0.1, 1.9), randomly_negate=False, mag_to_param=built_in.sharpness_kernel_shifted),
    *variants("posterize", mag_range=(0, 4), randomly_negate=False),
    *variants("solarize", mag_range=(0, 256), randomly_negate=False),
)
WITHOUT_MAGNITUDE = (built_in.equalize, built_in.auto_contrast, built_in.identity)


def translations(
    use_shape: bool, pixels: Any, share: Any, default_pixels: int, default_share: float
) -> list[Augmentation]:
    """translate_x and translate_y, from `max_translate_abs` and `max_translate_rel`."""
    if use_shape and pixels is not None:
        raise refusal("auto_aug", "'max_translate_abs' cannot be used with a shape. Give 'max_translate_rel' instead.")
    if not use_shape and share is not None:
        raise refusal("auto_aug", "'max_translate_rel' is a share of 'shape'. Give that too, or 'max_translate_abs'.")
    name, limit, default = ("rel", share, default_share) if use_shape else ("abs", pixels, default_pixels)
    limits = np.ravel(default if limit is None else limit)
    if len(limits) not in (1, 2) or limits.dtype.kind not in "iuf":
        raise refusal("auto_aug", f"'max_translate_{name}' must be a number, or (height, width), not {limit!r}.")
    suffix = "" if use_shape else "_no_shape"
    return [
        _translation(f"translate_x{suffix}", limits[-1].item()),
        _translation(f"translate_y{suffix}", limits[0].item()),
    ]


@lru_cache(64, typed=True)
def _translation(name: str, limit: float) -> Augmentation:
    """Dynamic mode asks for every batch, and an augmentation keeps the parameters that it has worked out."""
    return variants(name, mag_range=(0, limit))[0]


def without(spelling: str, suite: Sequence[Augmentation], excluded: Iterable[str] | None) -> list[Augmentation]:
    unwanted = [excluded] if isinstance(excluded, str) else list(excluded or ())
    names = [augmentation.name for augmentation in suite]
    for name in unwanted:
        if name not in names:
            raise refusal(spelling, f"cannot exclude {name!r}: the augmentations are {', '.join(sorted(names))}.")
    return [augmentation for augmentation in suite if augmentation.name not in unwanted]


def warp_keywords(suite: Iterable[Augmentation], shape: Any, fill_value: Any, interp_type: Any) -> dict[str, Any]:
    """Those that some augmentation takes, since the warps may have been excluded."""
    given = {"fill_value": fill_value, "interp_type": interp_type} | ({} if shape is None else {"shape": shape})
    taken = {keyword for augmentation in suite for keyword in keywords_of(augmentation)}
    return {keyword: value for keyword, value in given.items() if keyword in taken}
