"""AutoAugment, RandAugment and TrivialAugment, for pipelines and for dynamic mode."""

from stoker.auto_aug import augmentations, auto_augment, core, rand_augment, trivial_augment

__all__ = ["augmentations", "auto_augment", "core", "rand_augment", "trivial_augment"]
