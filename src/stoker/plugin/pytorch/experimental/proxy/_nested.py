"""Replaces values anywhere in what a collate function returned."""

import copy
from collections.abc import Callable, Mapping, MutableMapping
from types import ModuleType
from typing import Any

from stoker.plugin.pytorch._tensors import torch


def replaced(value: Any, change: Callable[[Any], Any], ancestors: tuple[int, ...] = ()) -> Any:
    """Looks inside whatever `change` gives back as it is. Only the containers that differ are copied."""
    if id(value) in ancestors:
        return value
    if (changed := change(value)) is not value:
        return changed
    if isinstance(value, Mapping):
        members = dict(value)
    elif isinstance(value, list | tuple):
        members = dict(enumerate(value))
    elif isinstance(value, torch.Tensor | ModuleType) or callable(value):
        return value
    else:
        names = [*getattr(value, "__dict__", ()), *getattr(value, "__dataclass_fields__", ())]
        members = {name: getattr(value, name, None) for name in names}
    results = {key: replaced(member, change, (*ancestors, id(value))) for key, member in members.items()}
    changes = {key: result for key, result in results.items() if result is not members[key]}
    if not changes:
        return value
    if isinstance(value, tuple):
        return getattr(value, "_make", type(value))(results.values())
    if isinstance(value, Mapping) and not isinstance(value, MutableMapping):
        return results
    value = copy.copy(value)
    for key, result in changes.items():
        if isinstance(value, list | MutableMapping):
            value[key] = result
        else:
            object.__setattr__(value, key, result)  # a dataclass may be frozen
    return value
