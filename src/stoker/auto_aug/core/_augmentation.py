"""A transformation, and the way from a magnitude's bin to its parameter."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Mapping
from functools import cached_property  # noqa: TID251 (the first is read in __init__)
from typing import Any

import numpy as np

from stoker.auto_aug.core import _modes as modes
from stoker.auto_aug.core._signed_bin import SignedBin

KEPT: Any = type("Kept", (), {"__repr__": lambda self: "<unchanged>"})()
_NARROWED = {np.dtype(np.float64): np.float32, np.dtype(np.int64): np.int32, np.dtype(np.uint64): np.uint32}


class Augmentation:
    """What `@augmentation` makes of a function. Its settings are fixed: `augmentation()` gives a changed copy."""

    def __init__(
        self,
        op: Callable[..., Any],
        mag_range: Any = None,
        randomly_negate: bool | None = None,
        mag_to_param: Callable[[Any], Any] | None = None,
        param_device: str | None = None,
        name: str | None = None,
    ) -> None:
        self._op = op
        self._settings: dict[str, Any] = {
            "mag_range": mag_range,
            "mag_to_param": mag_to_param,
            "randomly_negate": randomly_negate,
            "param_device": param_device,
            "name": name,
        }
        self._parameters: dict[tuple[int, range], np.ndarray] = {}
        self.__doc__ = getattr(op, "__doc__", None)
        if param_device not in (None, "cpu", "gpu", "auto"):
            raise refusal_of(self, f"'param_device' must be 'cpu', 'gpu' or 'auto', not {param_device!r}.")
        if not (mag_range is None or isinstance(mag_range, np.ndarray) or np.shape(mag_range) == (2,)):
            raise refusal_of(
                self, f"'mag_range' must be two numbers, or an array of every magnitude, not {mag_range!r}."
            )
        try:
            self._signature.bind_partial(None, None)
        except TypeError:
            raise refusal_of(self, "the function must take the data and a parameter, by position.", TypeError) from None

    @property
    def op(self) -> Callable[..., Any]:
        return self._op

    @property
    def mag_range(self) -> Any:
        return self._settings["mag_range"]

    @property
    def mag_to_param(self) -> Callable[[Any], Any]:
        return self._settings["mag_to_param"] or np.asarray

    @property
    def randomly_negate(self) -> bool:
        return bool(self._settings["randomly_negate"])

    @property
    def param_device(self) -> str:
        return self._settings["param_device"] or "cpu"

    @property
    def name(self) -> str:
        return self._settings["name"] or getattr(self._op, "__name__", type(self._op).__name__)

    def __repr__(self) -> str:
        given = (f"{key}={value!r}" for key, value in self._settings.items() if value is not None)
        return f"Augmentation({', '.join([repr(self._op), *given])})"

    def augmentation(
        self,
        mag_range: Any = KEPT,
        randomly_negate: bool | None = KEPT,
        mag_to_param: Callable[[Any], Any] | None = KEPT,
        param_device: str | None = KEPT,
        name: str | None = KEPT,
        augmentation_cls: type[Augmentation] | None = None,
    ) -> Augmentation:
        """The same function, with the settings that are given changed. They are those of `@augmentation`."""
        given = zip(self._settings, (mag_range, mag_to_param, randomly_negate, param_device, name), strict=True)
        changes: dict[str, Any] = {key: value for key, value in given if value is not KEPT}
        return (augmentation_cls or type(self))(self._op, **self._settings | changes)

    def __call__(
        self, data: Any, *, magnitude_bin: Any = None, num_magnitude_bins: int | None = None, **kwargs: Any
    ) -> Any:
        """Applies the function to every sample.

        Args:
            data: A pipeline's node, or dynamic mode's batch or tensor.
            magnitude_bin: Which magnitude: a whole number, a batch of them, or a `signed_bin`.
            num_magnitude_bins: How many magnitudes `mag_range` is divided into.
            kwargs: Those that the function names are passed to it.
        """
        data, accepted = modes.as_data(data), accepted_keywords(self, kwargs)
        parameter = None if self.mag_range is None else self._parameter(data, magnitude_bin, num_magnitude_bins)
        return modes.with_branches(self._op, data)(data, parameter, **accepted)

    @cached_property
    def _signature(self) -> inspect.Signature:
        return inspect.signature(self._op)

    @cached_property
    def _keywords(self) -> dict[str, bool]:
        """Whether each further argument of the function is required."""
        further = list(self._signature.parameters.values())[2:]
        return {p.name: p.default is p.empty for p in further if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}

    @cached_property
    def _takes_any_keyword(self) -> bool:
        return any(p.kind == p.VAR_KEYWORD for p in self._signature.parameters.values())

    def _parameter(self, data: Any, magnitude_bin: Any, count: Any) -> Any:
        spelling = self._spelling
        count = modes.whole_number(spelling, "'num_magnitude_bins'", count, 1)
        signed = magnitude_bin if isinstance(magnitude_bin, SignedBin) else SignedBin(magnitude_bin)
        index = signed.sign_for(data) if self.randomly_negate else 0
        if modes.is_computed(index):
            index = modes.pick(np.arange(2), index, "'random_sign'", spelling)
        else:
            index = modes.whole_number(spelling, "'random_sign'", index, 0, 1)
        if modes.is_computed(signed.bin):
            bins = range(count)
            index = modes.pick(2 * np.arange(count), signed.bin, "'magnitude_bin'", spelling) + index
        else:
            first = modes.whole_number(spelling, "'magnitude_bin'", signed.bin, 0, count - 1)
            bins = range(first, first + 1)
        table = variants(self, count, bins)
        if modes.is_computed(index):
            parameter = modes.pick(table, index, "the variant", spelling)
        else:
            parameter = modes.constant(table[index, ...], data)
        return modes.placed(parameter, modes.device_of(data) if self.param_device == "auto" else self.param_device)

    def _magnitudes(self, count: int) -> np.ndarray:
        if not isinstance(self.mag_range, np.ndarray):
            low, high = self.mag_range
            return np.linspace(low, high, count, dtype=np.float32)
        if len(self.mag_range) != count:
            raise refusal_of(self, f"'mag_range' holds {len(self.mag_range)} magnitudes, but there are {count} bins.")
        return self.mag_range

    @property
    def _spelling(self) -> str:
        return f"the augmentation {self.name}"


def accepts(augmentation: Augmentation, keyword: str) -> bool:
    return keyword in augmentation._keywords or augmentation._takes_any_keyword


def accepted_keywords(augmentation: Augmentation, kwargs: Mapping[str, Any]) -> dict[str, Any]:
    for keyword, is_required in augmentation._keywords.items():
        if is_required and keyword not in kwargs:
            raise refusal_of(augmentation, f"it needs the argument '{keyword}'. Pass it by keyword.", TypeError)
    return {keyword: value for keyword, value in kwargs.items() if accepts(augmentation, keyword)}


def variants(augmentation: Augmentation, count: int, bins: range) -> np.ndarray:
    """Two parameters for each of the bins: as it is, and where the sign asks for it to be negated."""
    if (count, bins) not in augmentation._parameters:
        magnitudes = augmentation._magnitudes(count)
        signed = [
            m for i in bins for m in (magnitudes[i], -magnitudes[i] if augmentation.randomly_negate else magnitudes[i])
        ]
        parameters = [np.asarray(augmentation.mag_to_param(magnitude)) for magnitude in signed]
        shapes = {parameter.shape for parameter in parameters}
        if len(shapes) > 1 or any(parameter.dtype.kind not in "biuf" for parameter in parameters):
            raise refusal_of(augmentation, "'mag_to_param' must give numbers, in the same shape for every magnitude.")
        table = np.stack(parameters)
        augmentation._parameters[count, bins] = table.astype(_NARROWED.get(table.dtype, table.dtype))
    return augmentation._parameters[count, bins]


def refusal_of(augmentation: Augmentation, message: str, kind: type[Exception] = ValueError) -> Exception:
    return modes.refusal(augmentation._spelling, message, kind)


def keywords_of(augmentation: Augmentation) -> Collection[str]:
    return augmentation._keywords
