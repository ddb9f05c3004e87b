"""TrivialAugment (Müller and Hutter, arXiv:2103.10158): one augmentation for each sample, with any magnitude."""

from collections.abc import Sequence
from typing import Any

from stoker.auto_aug import _suites as suites
from stoker.auto_aug import augmentations as built_in
from stoker.auto_aug._scheme import any_one_of
from stoker.auto_aug.core import signed_bin as signed_bin  # DALI's module offers it too
from stoker.auto_aug.core._augmentation import Augmentation
from stoker.auto_aug.core._modes import whole_number

_SPELLING = "auto_aug.trivial_augment"
_WIDE = (
    *suites.variants("shear_x", "shear_y", mag_range=(0, 0.99)),
    *suites.variants("rotate", mag_range=(0, 135)),
    *suites.variants("brightness", "contrast", "color", "sharpness", mag_range=(0.01, 0.99)),
    *suites.variants("posterize", mag_range=(8, 2), randomly_negate=False),
    built_in.solarize,
    *suites.WITHOUT_MAGNITUDE,
)


def trivial_augment_wide(
    data: Any,
    num_magnitude_bins: int = 31,
    shape: Any = None,
    fill_value: float | None = 128,
    interp_type: Any = None,
    max_translate_abs: Any = None,
    max_translate_rel: Any = None,
    seed: Any = None,
    excluded: Sequence[str] | None = None,
) -> Any:
    """Gives each sample one of the 14 augmentations of the wide space, with a magnitude drawn evenly.

    The arguments are those of `rand_augment`, but the longest translation is 32 pixels by default, or all of `shape`.
    """
    whole_suite = get_trivial_augment_wide_suite(shape is not None, max_translate_abs, max_translate_rel)
    suite = suites.without(_SPELLING, whole_suite, excluded)
    keywords = suites.warp_keywords(suite, shape, fill_value, interp_type)
    return apply_trivial_augment(suite, data, num_magnitude_bins, seed, **keywords)


def apply_trivial_augment(
    augmentations: Sequence[Augmentation], data: Any, num_magnitude_bins: int = 31, seed: Any = None, **kwargs: Any
) -> Any:
    """`trivial_augment_wide` with a list of your own. Each keyword goes to the augmentations that name it."""
    count = whole_number(_SPELLING, "'num_magnitude_bins'", num_magnitude_bins, 1)
    return any_one_of(_SPELLING, augmentations, range(count), count).apply(data, 1, seed, kwargs)


def get_trivial_augment_wide_suite(
    use_shape: bool = False, max_translate_abs: Any = None, max_translate_rel: Any = None
) -> list[Augmentation]:
    """The augmentations of `trivial_augment_wide`. With `use_shape`, the translations need a `shape`."""
    return [*suites.translations(use_shape, max_translate_abs, max_translate_rel, 32, 1.0), *_WIDE]
