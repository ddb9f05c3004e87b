"""AutoAugment (Cubuk et al., arXiv:1805.09501): each sample gets one sequence of augmentations from a policy."""

from typing import Any

from stoker.auto_aug import _policies as tables
from stoker.auto_aug import _suites as suites
from stoker.auto_aug import augmentations as built_in
from stoker.auto_aug._scheme import Option, Scheme
from stoker.auto_aug.core import Policy
from stoker.auto_aug.core import signed_bin as signed_bin  # DALI's module offers it too
from stoker.auto_aug.core._modes import refusal

_SPELLING = "auto_aug.auto_augment"
_AUGMENTATIONS = (
    *suites.PLAIN_FACTORS,
    *suites.WITHOUT_MAGNITUDE,
    *suites.variants("solarize_add", randomly_negate=False),
    built_in.invert,
    built_in.rotate,
    built_in.shear_x,
    built_in.shear_y,
)


def auto_augment(
    data: Any,
    policy_name: str = "image_net",
    shape: Any = None,
    fill_value: float | None = 128,
    interp_type: Any = None,
    max_translate_abs: Any = None,
    max_translate_rel: Any = None,
    seed: Any = None,
) -> Any:
    """Applies the policy "image_net", "reduced_image_net", "svhn" or "reduced_cifar10".

    The other arguments are those of `rand_augment`, but the longest translation is 250 pixels by default, or all of
    `shape`. "reduced_image_net" has no translations, and so takes none of their arguments.
    """
    getters = {
        "image_net": get_image_net_policy,
        "svhn": get_svhn_policy,
        "reduced_cifar10": get_reduced_cifar10_policy,
    }
    if policy_name == "reduced_image_net":
        if not (shape is None and max_translate_abs is None and max_translate_rel is None):
            raise refusal(
                _SPELLING, "'reduced_image_net' has no translations. Leave out 'shape' and 'max_translate_*'."
            )
        policy = get_reduced_image_net_policy()
    elif isinstance(policy_name, str) and policy_name in getters:
        policy = getters[policy_name](shape is not None, max_translate_abs, max_translate_rel)
    else:
        names = ", ".join(map(repr, [*getters, "reduced_image_net"]))
        raise refusal(_SPELLING, f"'policy_name' must be one of {names}, not {policy_name!r}.")
    keywords = suites.warp_keywords(policy.augmentations.values(), shape, fill_value, interp_type)
    return apply_auto_augment(policy, data, seed, **keywords)


def auto_augment_image_net(
    data: Any,
    shape: Any = None,
    fill_value: float | None = 128,
    interp_type: Any = None,
    max_translate_abs: Any = None,
    max_translate_rel: Any = None,
    seed: Any = None,
) -> Any:
    """`auto_augment` with the policy "image_net"."""
    return auto_augment(data, "image_net", shape, fill_value, interp_type, max_translate_abs, max_translate_rel, seed)


def apply_auto_augment(policy: Policy, data: Any, seed: Any = None, **kwargs: Any) -> Any:
    """Applies any policy. Each keyword goes to the augmentations whose functions name it."""
    if not isinstance(policy, Policy):
        raise refusal(_SPELLING, f"the first argument must be a Policy, not {type(policy).__name__}.", TypeError)
    if not policy.sub_policies:
        raise refusal(_SPELLING, f"the policy {policy.name!r} is empty. Give it at least one sub-policy.")
    sub_policies = [
        [
            (Option(augmentation, _only(magnitude if augmentation.mag_range is not None else 0)), chance)
            for augmentation, chance, magnitude in row
        ]
        for row in policy.sub_policies
    ]
    return Scheme(_SPELLING, sub_policies, policy.num_magnitude_bins).apply(data, 1, seed, kwargs)


def get_image_net_policy(
    use_shape: bool = False, max_translate_abs: Any = None, max_translate_rel: Any = None
) -> Policy:
    """The policy for ImageNet. With `use_shape`, its translations need a `shape`."""
    return _policy("ImageNetPolicy", tables.IMAGE_NET, use_shape, max_translate_abs, max_translate_rel)


def get_reduced_cifar10_policy(
    use_shape: bool = False, max_translate_abs: Any = None, max_translate_rel: Any = None
) -> Policy:
    """The policy learned on a part of CIFAR-10. With `use_shape`, its translations need a `shape`."""
    return _policy("ReducedCifar10Policy", tables.REDUCED_CIFAR10, use_shape, max_translate_abs, max_translate_rel)


def get_svhn_policy(use_shape: bool = False, max_translate_abs: Any = None, max_translate_rel: Any = None) -> Policy:
    """The policy for SVHN's house numbers. With `use_shape`, its translations need a `shape`."""
    return _policy("SvhnPolicy", tables.SVHN, use_shape, max_translate_abs, max_translate_rel)


def get_reduced_image_net_policy() -> Policy:
    """The policy learned on a part of ImageNet."""
    return _policy("ReducedImageNetPolicy", tables.REDUCED_IMAGE_NET, False, None, None)


def _only(magnitude: Any) -> range:
    return range(magnitude, magnitude + 1)


def _policy(name: str, table: tables.Table, use_shape: bool, pixels: Any, share: Any) -> Policy:
    known = {a.name: a for a in (*_AUGMENTATIONS, *suites.translations(use_shape, pixels, share, 250, 1.0))}
    return Policy(name, 11, [[(known[key], chance, magnitude) for key, chance, magnitude in row] for row in table])
