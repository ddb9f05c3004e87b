"""Pipelines as TensorFlow datasets and operations. Nothing is compiled against TensorFlow."""

from typing import Any

from stoker.plugin.tf import experimental
from stoker.plugin.tf._dataset import DALIDataset, dataset_options
from stoker.plugin.tf._operation import DALIIteratorWrapper

__all__ = [
    "DALIDataset",
    "DALIIterator",
    "DALIIteratorWrapper",
    "DALIRawIterator",
    "dataset_compatible_tensorflow",
    "dataset_distributed_compatible_tensorflow",
    "dataset_inputs_compatible_tensorflow",
    "dataset_options",
    "experimental",
    "serialize_pipeline",
]


def DALIIterator() -> Any:
    """Gives `DALIIteratorWrapper`."""
    return DALIIteratorWrapper


def serialize_pipeline(pipeline: Any) -> bytes:
    """The same as `pipeline.serialize()`."""
    return pipeline.serialize()


def dataset_compatible_tensorflow() -> bool:
    """True: the datasets use only what every TensorFlow for Python 3.11 has."""
    return True


DALIRawIterator = DALIIterator
dataset_inputs_compatible_tensorflow = dataset_distributed_compatible_tensorflow = dataset_compatible_tensorflow
