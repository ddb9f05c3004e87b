"""The PyTorch iterators. Their tensors share the pipeline's output memory and are the caller's to keep."""

from collections.abc import Sequence
from typing import Any

from stoker.plugin._outputs import checked_names
from stoker.plugin.base_iterator import LastBatchPolicy, _DaliBaseIterator
from stoker.plugin.pytorch._tensors import as_dense, as_list, as_sparse_coo

_CONVERTERS = {"dense": as_dense, "sparse_list": as_list, "sparse_coo": as_sparse_coo}


class _TorchIterator(_DaliBaseIterator):
    # All dense, if a subclass sets output_map itself and calls the base's constructor.
    _converters: Sequence[Any] = ()

    def _name_outputs(self, output_map: Sequence[str], output_types: Sequence[str] | None = None) -> None:
        names = checked_names(output_map)
        tags = ["dense"] * len(output_map) if output_types is None else output_types
        if len(tags) != len(output_map) or not all(tag in _CONVERTERS for tag in tags):
            raise ValueError(
                f"output_types is {output_types!r}. For each of the {len(output_map)} name(s) in output_map, pass "
                "DALIRaggedIterator.DENSE_TAG, SPARSE_LIST_TAG or SPARSE_COO_TAG."
            )
        self.output_map, self._output_categories = names, set(names)
        self._converters = [_CONVERTERS[tag] for tag in tags]

    def _convert(self, outputs: Sequence[Any], samples: int | None) -> dict[str, Any]:
        if len(outputs) != len(self.output_map):
            raise ValueError(
                f"{type(self).__name__}: the pipeline has {len(outputs)} output(s), but they are to be named "
                f"{self.output_map}. Use an output_map with one name for each output."
            )
        converters = self._converters or [as_dense] * len(outputs)
        return {
            name: convert(output, samples, name)
            for name, convert, output in zip(self.output_map, converters, outputs, strict=True)
        }


class DALIGenericIterator(_TorchIterator):
    """Gives batches as lists with one dictionary of tensors for each pipeline.

    A batch that fails raises its error and counts as consumed, so iteration can go on with the next.

    Args:
        pipelines: A pipeline, or a list of pipelines with the same batch size.
        output_map: The dictionary key for each of a pipeline's outputs.
        size: Samples in an epoch, over all the pipelines together. With neither `size` nor `reader_name`,
            an epoch lasts until the pipeline's external source ends.
        reader_name: The `name` of the reader whose shards set the length of an epoch. It replaces `size`
            and `last_batch_padded`.
        auto_reset: True or "yes" calls `reset` whenever an epoch ends.
        fill_last_batch: The old spelling of `last_batch_policy`: True is FILL and False is PARTIAL.
        dynamic_shape: Has no effect: shapes may always change from batch to batch.
        last_batch_padded: With `size`, whether the source pads its last batch instead of reading on.
        last_batch_policy: What becomes of a last batch that the epoch does not fill.
        prepare_first_batch: Whether the constructor fetches the first batch.
    """

    def __init__(
        self,
        pipelines: Any,
        output_map: Sequence[str],
        size: int = -1,
        reader_name: str | None = None,
        auto_reset: str | bool | None = False,
        fill_last_batch: bool | None = None,
        dynamic_shape: bool | None = False,
        last_batch_padded: bool = False,
        last_batch_policy: LastBatchPolicy = LastBatchPolicy.FILL,
        prepare_first_batch: bool = True,
    ) -> None:
        self._name_outputs(output_map)
        super().__init__(
            pipelines,
            size,
            reader_name,
            auto_reset,
            fill_last_batch,
            last_batch_padded,
            last_batch_policy,
            prepare_first_batch,
        )
        self._fetch_first_batch()


class DALIClassificationIterator(DALIGenericIterator):
    """A `DALIGenericIterator` for pipelines with two outputs, which it names "data" and "label"."""

    def __init__(
        self,
        pipelines: Any,
        size: int = -1,
        reader_name: str | None = None,
        auto_reset: str | bool | None = False,
        fill_last_batch: bool | None = None,
        dynamic_shape: bool | None = False,
        last_batch_padded: bool = False,
        last_batch_policy: LastBatchPolicy = LastBatchPolicy.FILL,
        prepare_first_batch: bool = True,
    ) -> None:
        super().__init__(
            pipelines,
            ["data", "label"],
            size,
            reader_name,
            auto_reset,
            fill_last_batch,
            dynamic_shape,
            last_batch_padded,
            last_batch_policy,
            prepare_first_batch,
        )


class DALIRaggedIterator(_TorchIterator):
    """Like `DALIGenericIterator`, for outputs whose samples differ in shape.

    `output_types` has a tag for each output: `DENSE_TAG` (the default) gives one tensor, `SPARSE_LIST_TAG`
    a list of tensors, and `SPARSE_COO_TAG` a sparse tensor whose first index is the sample.
    """

    DENSE_TAG = "dense"
    SPARSE_LIST_TAG = "sparse_list"
    SPARSE_COO_TAG = "sparse_coo"

    def __init__(
        self,
        pipelines: Any,
        output_map: Sequence[str],
        size: int = -1,
        reader_name: str | None = None,
        output_types: Sequence[str] | None = None,
        auto_reset: str | bool | None = False,
        fill_last_batch: bool | None = None,
        dynamic_shape: bool | None = False,
        last_batch_padded: bool = False,
        last_batch_policy: LastBatchPolicy = LastBatchPolicy.FILL,
        prepare_first_batch: bool = True,
    ) -> None:
        self._name_outputs(output_map, output_types)
        self._output_tags, self._outputs_types = set(_CONVERTERS), output_types
        super().__init__(
            pipelines,
            size,
            reader_name,
            auto_reset,
            fill_last_batch,
            last_batch_padded,
            last_batch_policy,
            prepare_first_batch,
        )
        self._fetch_first_batch()
