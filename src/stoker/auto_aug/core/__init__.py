"""What augmentations and policies of your own are made from."""

from stoker.auto_aug.core._augmentation import Augmentation as _Augmentation
from stoker.auto_aug.core._select import select
from stoker.auto_aug.core._signed_bin import signed_bin
from stoker.auto_aug.core.decorator import augmentation
from stoker.auto_aug.core.policy import Policy

__all__ = ["Policy", "_Augmentation", "augmentation", "select", "signed_bin"]
