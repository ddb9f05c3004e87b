"""Checks a call's arguments, once for each line and set of values."""

import copy
import threading
from collections import OrderedDict
from collections.abc import Mapping
from enum import Enum
from pathlib import PurePath
from typing import Any

import numpy as np

from stoker import _native
from stoker._data.dtypes import DALIDataType, DALIImageType, DALIInterpType
from stoker._engine.dynamic.plans import Form
from stoker._graph.constants import ScalarConstant
from stoker._graph.node import CallSite
from stoker._graph.operator import Operator
from stoker._graph.tracing import check_input_count, choose_device, needs_gpu, stands_in_for_gpu
from stoker.dynamic._type_ids import HasTypeId

_MOST_FORMS = 1024
PLAIN = {int, bool, str, type(None), DALIDataType, DALIImageType, DALIInterpType}
_IMMUTABLE = (Enum, HasTypeId, ScalarConstant, PurePath, range, bytes, np.dtype)

Place = tuple[str, str, int]
"""The fields of a CallSite."""


class _KnownForms(threading.local):
    def __init__(self) -> None:
        self.forms: OrderedDict[tuple[Any, ...], Form] = OrderedDict()


_KNOWN = _KnownForms()


def form_of(
    declaration: type[Operator],
    place: Place,
    device: str | None,
    input_devices: tuple[str, ...],
    constants: dict[str, Any],
    per_sample: tuple[str, ...],
) -> Form:
    forms = _KNOWN.forms
    name = (declaration, place, device, input_devices, per_sample, _native.freeze(constants, PLAIN, frozen))
    if (form := forms.get(name)) is not None:
        forms.move_to_end(name)
        return form

    operator = make_operator(declaration, constants, per_sample)  # first, since it explains an input given by name
    check_input_count(declaration, len(input_devices))
    if device == "gpu" and "gpu" not in declaration.devices and not stands_in_for_gpu(declaration):
        if "mixed" not in declaration.devices:
            raise ValueError("it runs only on the CPU. Leave 'device' out, and call .gpu() on its result.")
        device = "mixed"
    device = choose_device(declaration, device, input_devices)
    operator.input_count = len(input_devices)
    operator.prepare(0)
    uploads = tuple(found == "cpu" and needs_gpu(declaration, i, device) for i, found in enumerate(input_devices))
    per_sample = tuple(declaration.renamed.get(argument, argument) for argument in per_sample)
    form = forms[name] = Form(operator, device, CallSite(*place), uploads, per_sample)
    if len(forms) > _MOST_FORMS:
        forms.popitem(last=False)
    return form


def make_operator(declaration: type[Operator], constants: Mapping[str, Any], per_sample: tuple[str, ...]) -> Operator:
    marker = object()
    arguments = declaration.canonical_arguments({**constants, **dict.fromkeys(per_sample, marker)})
    fixed = {
        name: _detached(value, declaration.arguments[name].kind is object)
        for name, value in arguments.items()
        if value is not marker
    }
    return declaration(fixed, [name for name in arguments if name not in fixed])


def _detached(value: Any, is_kept_as_given: bool) -> Any:
    if isinstance(value, HasTypeId):
        return value.type_id
    if isinstance(value, ScalarConstant):
        return value.value
    if isinstance(value, list | tuple) and any(
        issubclass(kind, HasTypeId | ScalarConstant) for kind in set(map(type, value))
    ):
        return [_detached(item, False) for item in value]
    return copy.deepcopy(value) if is_kept_as_given and isinstance(value, list | dict | np.ndarray) else value


class _Same:
    """Compares an object by identity, and keeps it alive so that no other can take its address."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.value is self.value


def frozen(value: Any) -> object:
    """Equal only for values that any operator would take alike: not for 1 and 1.0, nor for 0.0 and -0.0."""
    kind = type(value)
    if kind is float:
        return value or repr(value)
    if kind in PLAIN or isinstance(value, _IMMUTABLE):
        return kind, value
    if kind is list or kind is tuple:
        return kind, *map(frozen, value)
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        return value.dtype, value.shape, value.tobytes()
    if kind is dict:
        return kind, *value, *map(frozen, value.values())
    if kind is slice:
        return kind, frozen(value.start), frozen(value.stop), frozen(value.step)
    if callable(value) or value is Ellipsis or (kind.__module__, kind.__name__) == ("torch", "dtype"):
        return _Same(value)
    return kind, frozen(value.tolist()) if hasattr(value, "tolist") else object()  # it may have changed since
