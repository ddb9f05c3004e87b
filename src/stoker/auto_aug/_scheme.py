"""What AutoAugment, RandAugment and TrivialAugment share: drawing each sample's augmentations, and applying them."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from stoker._graph.operator import suggest
from stoker._operators.augment.effects import MOST_PARAMETERS, RECIPES
from stoker.auto_aug import augmentations as built_in
from stoker.auto_aug.core import _modes as modes
from stoker.auto_aug.core import select
from stoker.auto_aug.core._augmentation import (
    Augmentation,
    accepted_keywords,
    accepts,
    keywords_of,
    refusal_of,
    variants,
)
from stoker.auto_aug.core._signed_bin import SignedBin

_RECIPE_NAMES = {getattr(built_in, name).op: name for name in RECIPES if hasattr(built_in, name)} | {
    built_in.shear_x.op: "shear",
    built_in.shear_y.op: "shear",
    built_in.translate_x.op: "translate_by_width",
    built_in.translate_y.op: "translate_by_height",
    built_in.translate_x_no_shape.op: "translate",
    built_in.translate_y_no_shape.op: "translate",
}


class Option(NamedTuple):
    """An augmentation, and the magnitude bins that it may get. Each bin, with each sign, is one of its variants."""

    augmentation: Augmentation
    bins: range


class Scheme:
    """Each round gives a sample one of the sub-policies, which are lists of (option, the chance that it is applied).

    All options have as many bins.
    """

    def __init__(self, spelling: str, sub_policies: Sequence[Sequence[tuple[Option, float]]], bin_count: int) -> None:
        self._spelling, self._bin_count = spelling, bin_count
        numbers: dict[Option, int] = {}  # from 1, since 0 stands for a stage that is skipped
        shape = len(sub_policies), max(map(len, sub_policies))
        self._numbers, self._chances = np.zeros(shape, np.int64), np.zeros(shape)
        for row, sub_policy in enumerate(sub_policies):
            for stage, (option, chance) in enumerate(sub_policy):
                self._numbers[row, stage] = numbers.setdefault(option, len(numbers) + 1)
                self._chances[row, stage] = chance
        self._options = {number: option for option, number in numbers.items()}
        self._variants = 2 * max((len(option.bins) for option in numbers), default=1)

    def apply(self, data: Any, rounds: int, seed: Any, kwargs: Mapping[str, Any]) -> Any:
        self._check_keywords(kwargs)
        data = modes.as_data(data)
        if not self._options:
            return data
        table = {"augmentations": self._numbers, "chances": self._chances, "variants": self._variants}
        choices = modes.draw("_draw_augmentations", self._spelling, data, seed, rounds=rounds, **table)
        arguments, custom = self._divide(kwargs)
        augment = partial(modes.run_operator, "_augment", self._spelling, data, **arguments)
        if not custom:
            return augment(data, choices=choices)
        for stage in range(rounds * self._numbers.shape[1]):
            choice = getattr(choices, "slice", choices)[stage]
            if set(arguments["recipes"]) != {"identity"}:
                data = augment(data, choices=choice)
            data = self._apply_custom(data, choice, custom, kwargs)
        return data

    def _check_keywords(self, kwargs: Mapping[str, Any]) -> None:
        used = dict.fromkeys(option.augmentation for option in self._options.values())
        for augmentation in used:
            accepted_keywords(augmentation, kwargs)
        for keyword in kwargs:
            if not any(accepts(augmentation, keyword) for augmentation in used):
                remedy = suggest(keyword, {known for augmentation in used for known in keywords_of(augmentation)})
                raise modes.refusal(
                    self._spelling, f"no augmentation takes the argument '{keyword}'.{remedy}", TypeError
                )

    def _divide(self, kwargs: Mapping[str, Any]) -> tuple[dict[str, Any], list[int]]:
        """The arguments of the kernel, and the numbers of the options that it cannot take, and so leaves alone."""
        recipes, custom = ["identity"] * (len(self._options) + 1), []
        parameters = np.zeros((len(recipes), self._variants, MOST_PARAMETERS), np.float32)
        for number, option in self._options.items():
            if (found := self._recipe(option, kwargs)) is None:
                custom.append(number)
            else:
                recipes[number], values = found
                parameters[number, :, : values.shape[1]] = values
        arguments = {"fill_value": kwargs.get("fill_value", 128), "interp_type": kwargs.get("interp_type")}
        if any(name.startswith("translate_by") for name in recipes):
            arguments["shape"] = modes.on_cpu(kwargs["shape"])
        return {"recipes": recipes, "parameters": parameters, **arguments}, custom

    def _recipe(self, option: Option, kwargs: Mapping[str, Any]) -> tuple[str, np.ndarray] | None:
        augmentation = option.augmentation
        name = next((name for op, name in _RECIPE_NAMES.items() if op is augmentation.op), None)
        if name is None or type(augmentation) is not Augmentation:
            return None
        if name == "rotate" and not kwargs.get("rotate_keep_size", True):
            return None
        shape = kwargs["shape"] if name.startswith("translate_by") else None
        if isinstance(shape, Sequence) and any(map(modes.is_computed, shape)):
            return None
        if RECIPES[name].shape is None:
            return name, np.empty((self._variants, 0))
        if augmentation.mag_range is None:
            raise refusal_of(augmentation, "it needs a magnitude. Give it a 'mag_range'.")
        values = variants(augmentation, self._bin_count, option.bins)
        return (name, values.reshape(self._variants, -1)) if values.shape[1:] == RECIPES[name].shape else None

    def _apply_custom(self, data: Any, choice: Any, custom: list[int], kwargs: Mapping[str, Any]) -> Any:
        """Gives each of these options its own samples, in a branch."""
        numbers, variants = np.divmod(np.arange((len(self._options) + 1) * self._variants), self._variants)
        branches, bins = np.zeros((2, len(numbers)), np.int32)
        augmentations = {built_in.identity: 0}
        for number in custom:
            augmentation, own_bins = self._options[number]
            branches[numbers == number] = augmentations.setdefault(augmentation, len(augmentations))
            bins[numbers == number] = np.repeat(own_bins, 2)
        branch, magnitude_bin, sign = (
            modes.pick(table, choice, "a choice", self._spelling) for table in (branches, bins, variants % 2)
        )
        used_bins = {used for number in custom for used in self._options[number].bins}
        signed = SignedBin(used_bins.pop() if len(used_bins) == 1 else magnitude_bin, sign)
        return select(
            list(augmentations), branch, data, magnitude_bin=signed, num_magnitude_bins=self._bin_count, **kwargs
        )


def any_one_of(spelling: str, augmentations: Sequence[Augmentation], bins: range, bin_count: int) -> Scheme:
    if not len(augmentations):
        raise modes.refusal(spelling, "there are no augmentations to choose from. Give at least one.")
    for found in augmentations:
        if not isinstance(found, Augmentation):
            raise modes.refusal(
                spelling, f"{found!r} is not an augmentation. Decorate it with @augmentation.", TypeError
            )
    return Scheme(spelling, [[(Option(augmentation, bins), 1.0)] for augmentation in augmentations], bin_count)
