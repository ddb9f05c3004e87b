"""A dataset whose pipeline is fed by other datasets."""

from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

from stoker.errors import InvalidType, InvalidValue
from stoker.plugin._recipe import Recipe
from stoker.plugin.tf._dataset import DALIDataset
from stoker.plugin.tf._tensors import tf

__all__ = ["DALIDatasetWithInputs", "Input"]


@dataclass
class Input:
    """A dataset, the layout of its samples, and whether its elements are batches. None follows the external source."""

    dataset: Any
    _: KW_ONLY
    layout: str | None = None
    batch: bool | None = False


class DALIDatasetWithInputs(DALIDataset):
    """A `DALIDataset` that takes `input_datasets`: a dataset of samples, or an `Input`, for each named external source.

    It ends when any of them cannot fill another batch. A string is fed as its bytes. It needs eager execution.
    """

    def _sources(self, recipe: Recipe, input_datasets: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
        if not isinstance(input_datasets, Mapping):
            raise InvalidType("input_datasets must be a dict, from the names of external sources to datasets.")
        for name in input_datasets:
            recipe.check_input(name)
        if missing := sorted(recipe.inputs.keys() - input_datasets.keys()):
            raise InvalidValue(f"Nothing feeds the input(s) {missing}. Add them to input_datasets.")
        return {name: _as_source(name, given, recipe.inputs[name]) for name, given in input_datasets.items()}


def _as_source(name: str, given: Any, declared: Mapping[str, Any]) -> dict[str, Any]:
    given = given if isinstance(given, Input) else Input(given)
    if not isinstance(given.dataset, tf.data.Dataset) or not isinstance(given.dataset.element_spec, tf.TensorSpec):
        raise InvalidType(f"The input {name!r} must be a tf.data.Dataset of single tensors, not {given.dataset!r:.80}.")
    if not tf.executing_eagerly():
        raise InvalidValue("input_datasets are read eagerly. Make this dataset outside any tf.function or Graph.")
    layout = declared.get("layout")
    if layout and given.layout not in (None, layout):
        raise InvalidValue(f"The input {name!r} has the layout {given.layout!r}, but its source declares {layout!r}.")

    def elements() -> Iterator[Any]:
        yield from given.dataset.as_numpy_iterator()

    batch = declared.get("batch", True) if given.batch is None else given.batch
    return {"source": elements, "batch": batch, "layout": layout or given.layout, "repeat_last": False}
