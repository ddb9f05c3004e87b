"""What the plugins need to hand outputs over: the framework, the outputs' names, and each as one tensor."""

import importlib
from collections.abc import Sequence
from typing import Any

from stoker._data.batch import batch_of
from stoker.errors import InvalidValue


def import_framework(module: str, package: str, plugin: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        if error.name != module:
            raise
        raise ModuleNotFoundError(f"{plugin} needs {module}: pip install {package}", name=module) from None


def checked_names(names: Sequence[str], argument: str = "output_map") -> list[str]:
    if (isinstance(names, str) and len(names) != 1) or len(set(names)) != len(names):
        raise InvalidValue(f"{argument} is {names!r}. Pass a list with a different name for each output.")
    return list(names)


def named(names: Sequence[str], outputs: Sequence[Any], argument: str = "output_map") -> dict[str, Any]:
    if len(outputs) != len(names):
        raise InvalidValue(
            f"The pipeline has {len(outputs)} output(s), but {argument} is {list(names)}. Give one name for each."
        )
    return dict(zip(names, outputs, strict=True))


def one_tensor(batch: Any, name: str) -> Any:
    samples = batch_of(batch)
    if not samples.is_uniform:
        raise InvalidValue(
            f"{name} cannot be one tensor, because {samples.describe_raggedness()}. Resize, crop or pad them."
        )
    return batch.as_tensor()
