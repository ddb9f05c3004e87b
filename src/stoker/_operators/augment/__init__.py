"""The operators behind stoker.auto_aug."""
