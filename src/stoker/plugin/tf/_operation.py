"""A pipeline as an operation in a TensorFlow graph."""

from collections.abc import Sequence
from typing import Any

from stoker.errors import InvalidValue
from stoker.plugin._recipe import Recipe
from stoker.plugin.tf._tensors import dense, sparse_parts, specs_for, tf


def DALIIteratorWrapper(
    pipeline: Any = None,
    serialized_pipeline: bytes | None = None,
    sparse: Sequence[bool] = (),
    shapes: Sequence[Any] = (),
    dtypes: Sequence[Any] = (),
    batch_size: int = -1,
    prefetch_queue_depth: int | dict[str, int] = 2,
    exec_dynamic: bool | None = None,
    name: str | None = None,
    **kwargs: Any,
) -> list[Any]:
    """A tensor for each output, which holds the next batch each time that the graph or the tf.function runs.

    Args:
        sparse: For each output, whether to give a `tf.SparseTensor`, whose samples may differ in shape.
        shapes, dtypes: The shape and type of a batch of each output. An empty shape is an unknown one.
        batch_size: By default, the pipeline's.
        exec_dynamic: Has no effect.
        kwargs: More of `Pipeline`'s arguments, such as `num_threads` and `device_id`.
    """
    if (pipeline is None) == (serialized_pipeline is None):
        raise InvalidValue("Give exactly one of pipeline and serialized_pipeline.")
    recipe = Recipe(pipeline if serialized_pipeline is None else serialized_pipeline)
    count = len(recipe.outputs)
    specs = specs_for(count, dtypes, [shape or None for shape in shapes] + [None] * (count - len(shapes)))
    is_sparse = [*sparse, *[False] * count][:count]
    options: dict[str, Any] = kwargs | ({"batch_size": batch_size} if batch_size > 0 else {})
    running = recipe.make(prefetch_queue_depth=prefetch_queue_depth, **options)

    def next_batch() -> list[Any]:
        outputs = running.run()  # TensorFlow turns StopIteration into OutOfRangeError
        return [
            part
            for index, (batch, spec) in enumerate(zip(outputs, specs, strict=True))
            for part in (sparse_parts(batch, spec, index) if is_sparse[index] else [dense(batch, spec, index)])
        ]

    types = [[tf.int64, spec.dtype, tf.int64] if is_sparse[i] else [spec.dtype] for i, spec in enumerate(specs)]
    with tf.device("/cpu:0"):
        parts = iter(tf.py_function(next_batch, [], [dtype for group in types for dtype in group], name))
    return [
        tf.SparseTensor(next(parts), next(parts), next(parts))
        if as_sparse
        else tf.ensure_shape(next(parts), spec.shape)
        for spec, as_sparse in zip(specs, is_sparse, strict=True)
    ]
