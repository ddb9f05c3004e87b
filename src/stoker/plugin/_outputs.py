"""Naming a pipeline's outputs, and taking each as one tensor."""

from collections.abc import Sequence
from typing import Any

from stoker.errors import InvalidValue


def checked_names(names: Sequence[str], argument: str = "output_map") -> list[str]:
    if isinstance(names, str) or len(set(names)) != len(names):
        raise InvalidValue(f"{argument} is {names!r}. Pass a list with a different name for each output.")
    return list(names)


def named(names: Sequence[str], outputs: Sequence[Any], argument: str = "output_map") -> dict[str, Any]:
    if len(outputs) != len(names):
        raise InvalidValue(
            f"The pipeline has {len(outputs)} output(s), but {argument} is {list(names)}. Give one name for each."
        )
    return dict(zip(names, outputs, strict=True))


def one_tensor(batch: Any, name: str) -> Any:
    if not batch._batch.is_uniform:
        raise InvalidValue(
            f"{name} cannot be one tensor, because {batch._batch.describe_raggedness()}. Resize, crop or pad them."
        )
    return batch.as_tensor()
