"""A magnitude's bin together with its sign."""

from __future__ import annotations

from typing import Any

from stoker.auto_aug.core._modes import draw, is_computed, is_traced


class SignedBin:
    """What `signed_bin` gives."""

    def __init__(self, magnitude_bin: Any, random_sign: Any = None, seed: Any = None, shape: Any = None) -> None:
        self.bin, self.random_sign = magnitude_bin, random_sign
        self._seed, self._shape = seed, shape
        self._whole: tuple[SignedBin, Any] | None = None

    def sign_for(self, data: Any) -> Any:
        """Dynamic mode cannot draw before it has seen the data, which says how many signs it needs."""
        if self.random_sign is None and self._whole:
            whole, index = self._whole
            self.random_sign = _item(whole.sign_for(data), index)
        elif self.random_sign is None:
            self.random_sign = draw("random.coin_flip", "auto_aug.signed_bin", data, self._seed, shape=self._shape)
        return self.random_sign

    def __getitem__(self, index: Any) -> SignedBin:
        """One stage's bin and sign, of those made with a `shape`."""
        part = SignedBin(_item(self.bin, index), _item(self.random_sign, index))
        part._whole = self, index
        return part


def _item(value: Any, index: Any) -> Any:
    return getattr(value, "slice", value)[index] if is_computed(value) else value


def signed_bin(magnitude_bin: Any, random_sign: Any = None, seed: Any = None, shape: Any = None) -> SignedBin:
    """Pairs a magnitude's bin with a sign, so that one draw serves whichever augmentation a sample gets.

    Args:
        magnitude_bin: A whole number, or a batch of them.
        random_sign: 1 where an augmentation with `randomly_negate` is to negate its magnitude, and 0 elsewhere. By
            default it is drawn for each sample.
        seed: Fixes that draw.
        shape: The shape of that draw. Index the result to get one of its signs.
    """
    signed = SignedBin(magnitude_bin, random_sign, seed, shape)
    if is_traced(magnitude_bin) or is_computed(magnitude_bin):
        signed.sign_for(magnitude_bin)
    return signed
