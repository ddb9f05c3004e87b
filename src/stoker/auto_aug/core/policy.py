"""AutoAugment's policies."""

from collections.abc import Sequence
from numbers import Real

from stoker._graph.node import warn
from stoker.auto_aug.core._augmentation import Augmentation
from stoker.auto_aug.core._modes import refusal, whole_number

Stage = tuple[Augmentation, float, int | None]


class Policy:
    """Sequences of augmentations, of which each sample gets one, all with the same chance.

    Args:
        name: What it is called when printed.
        num_magnitude_bins: How many magnitudes each augmentation's range is divided into.
        sub_policies: Each is a sequence of (augmentation, the chance that it is applied, its magnitude's bin or None).
    """

    def __init__(self, name: str, num_magnitude_bins: int, sub_policies: Sequence[Sequence[Stage]]) -> None:
        self.name = name
        self.num_magnitude_bins = whole_number("Policy", "'num_magnitude_bins'", num_magnitude_bins, 1)
        checked = [[self._checked(stage) for stage in sub_policy] for sub_policy in sub_policies]
        named = _with_distinct_names([stage[0] for sub_policy in checked for stage in sub_policy])
        self.sub_policies = tuple(
            tuple((named[augmentation], chance, magnitude) for augmentation, chance, magnitude in sub_policy)
            for sub_policy in checked
        )

    @property
    def augmentations(self) -> dict[str, Augmentation]:
        """The augmentations that it uses, by name."""
        used = {stage[0].name: stage[0] for sub_policy in self.sub_policies for stage in sub_policy}
        return dict(sorted(used.items()))

    def __repr__(self) -> str:
        rows = "".join(f"\n    {[(a.name, chance, m) for a, chance, m in row]}," for row in self.sub_policies)
        return f"Policy(name={self.name!r}, num_magnitude_bins={self.num_magnitude_bins}, sub_policies=[{rows}\n])"

    def _checked(self, stage: Stage) -> Stage:
        if not (isinstance(stage, Sequence) and len(stage) == 3 and isinstance(stage[0], Augmentation)):
            message = f"a sub-policy is a list of (augmentation, chance, magnitude bin), but one holds {stage!r}."
            raise refusal("Policy", message, TypeError)
        augmentation, chance, magnitude = stage
        if not (isinstance(chance, Real) and 0 <= float(chance) <= 1):
            raise refusal("Policy", f"the chance of {augmentation.name} must be from 0 to 1, not {chance!r}.")
        if augmentation.mag_range is not None:
            whole_number(
                "Policy", f"the magnitude bin of {augmentation.name}", magnitude, 0, self.num_magnitude_bins - 1
            )
        elif magnitude is not None:
            warn("Policy", f"{augmentation.name} has no 'mag_range', so its magnitude bin has no effect. Give None.")
        return stage


def _with_distinct_names(augmentations: list[Augmentation]) -> dict[Augmentation, Augmentation]:
    """If two share a name, all are numbered."""
    distinct = list(dict.fromkeys(augmentations))
    if len({augmentation.name for augmentation in distinct}) == len(distinct):
        return dict(zip(distinct, distinct, strict=True))
    digits = len(str(len(distinct) - 1))
    return {a: a.augmentation(name=f"{number:0{digits}}__{a.name}") for number, a in enumerate(distinct)}
