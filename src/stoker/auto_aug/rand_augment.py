"""RandAugment (Cubuk et al., arXiv:1909.13719): `n` augmentations for each sample, all with one magnitude."""

from collections.abc import Sequence
from typing import Any

from stoker._graph.node import warn
from stoker.auto_aug import _suites as suites
from stoker.auto_aug import augmentations as built_in
from stoker.auto_aug._scheme import any_one_of
from stoker.auto_aug.core import signed_bin as signed_bin  # DALI's module offers it too
from stoker.auto_aug.core._augmentation import Augmentation
from stoker.auto_aug.core._modes import whole_number

_SPELLING = "auto_aug.rand_augment"
_RISING = (
    built_in.brightness,
    built_in.contrast,
    built_in.color,
    built_in.sharpness,
    *suites.variants("posterize", mag_range=(8, 4), randomly_negate=False),
    built_in.solarize,
)


def rand_augment(
    data: Any,
    n: int,
    m: int,
    num_magnitude_bins: int = 31,
    shape: Any = None,
    fill_value: float | None = 128,
    interp_type: Any = None,
    max_translate_abs: Any = None,
    max_translate_rel: Any = None,
    seed: Any = None,
    monotonic_mag: bool = True,
    excluded: Sequence[str] | None = None,
) -> Any:
    """Gives each sample `n` augmentations in a row, each drawn evenly from the standard 14.

    Args:
        data: uint8 images ('HWC') or videos ('FHWC'), in a pipeline or in dynamic mode.
        n: How many augmentations a sample gets.
        m: The bin of their magnitude, from 0 to `num_magnitude_bins` - 1.
        num_magnitude_bins: How many magnitudes each augmentation's range is divided into.
        shape: A height and a width, or a batch of them. With it, translations are shares of these.
        fill_value: What warps show beyond the image. None repeats its edge.
        interp_type: How warps sample: INTERP_LINEAR (the default) or INTERP_NN.
        max_translate_abs: Without `shape`, the longest translation in pixels, or (height, width). By default 100.
        max_translate_rel: With `shape`, the longest as a share of it, or (height, width). By default 100/224.
        seed: Fixes the draws. In dynamic mode it may also be an `ndd.random.RNG`, and each call draws anew.
        monotonic_mag: Whether a higher bin is always stronger. False takes AutoAugment's ranges instead.
        excluded: Names of augmentations to leave out.
    """
    get_suite = get_rand_augment_suite if monotonic_mag else get_rand_augment_non_monotonic_suite
    suite = suites.without(_SPELLING, get_suite(shape is not None, max_translate_abs, max_translate_rel), excluded)
    keywords = suites.warp_keywords(suite, shape, fill_value, interp_type)
    return apply_rand_augment(suite, data, n, m, num_magnitude_bins, seed, **keywords)


def apply_rand_augment(
    augmentations: Sequence[Augmentation],
    data: Any,
    n: int,
    m: int,
    num_magnitude_bins: int = 31,
    seed: Any = None,
    **kwargs: Any,
) -> Any:
    """`rand_augment` with a list of your own. Each keyword goes to the augmentations whose functions name it."""
    n = whole_number(_SPELLING, "'n'", n, 0)
    count = whole_number(_SPELLING, "'num_magnitude_bins'", num_magnitude_bins, 1)
    m = whole_number(_SPELLING, "'m'", m, 0, count - 1)
    if not n:
        warn(_SPELLING, "'n' is 0, so the data is left as it is.")
        return data
    return any_one_of(_SPELLING, augmentations, range(m, m + 1), count).apply(data, n, seed, kwargs)


def get_rand_augment_suite(
    use_shape: bool = False, max_translate_abs: Any = None, max_translate_rel: Any = None
) -> list[Augmentation]:
    """The augmentations of `rand_augment`. With `use_shape`, the translations need a `shape`."""
    return [*_warps(use_shape, max_translate_abs, max_translate_rel), *_RISING, *suites.WITHOUT_MAGNITUDE]


def get_rand_augment_non_monotonic_suite(
    use_shape: bool = False, max_translate_abs: Any = None, max_translate_rel: Any = None
) -> list[Augmentation]:
    """The same for `monotonic_mag=False`."""
    return [*_warps(use_shape, max_translate_abs, max_translate_rel), *suites.PLAIN_FACTORS, *suites.WITHOUT_MAGNITUDE]


def _warps(use_shape: bool, pixels: Any, share: Any) -> list[Augmentation]:
    translations = suites.translations(use_shape, pixels, share, 100, 100 / 224)
    return [*translations, built_in.shear_x, built_in.shear_y, built_in.rotate]
