"""A pipeline as a `tf.data.Dataset`."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from typing import Any

from stoker.errors import InvalidType, InvalidValue
from stoker.plugin._recipe import Recipe
from stoker.plugin.tf._tensors import dense, specs_for, tf


def dataset_options() -> Any:
    """Options that keep tf.data from tuning a dataset that prefetches by itself."""
    options = tf.data.Options()
    options.experimental_optimization.apply_default_optimizations = False
    # With no rewrite at all, TensorFlow frees the dataset while a strategy's iterator still prefetches, and crashes.
    options.experimental_optimization.noop_elimination = True
    options.autotune.enabled = False
    return options


class DALIDataset(tf.data.Dataset):
    """A dataset whose elements are tuples, with a batch of each of the pipeline's outputs.

    Each iterator runs a new copy of the pipeline, from its start. With a reader it never ends: use `take` or
    `steps_per_epoch`. Outputs on the GPU are copied to the host, where tf.data runs.

    Args:
        pipeline: The definition. It is not run itself.
        output_dtypes: The type of each output. `dtypes` is its old name.
        output_shapes: The shape of a batch of each output, with None for what is unknown. Extents of 1 are dropped
            or added to match it. `shapes` is its old name.
        batch_size, num_threads, device_id, prefetch_queue_depth: These replace the pipeline's own.
        exec_separated: Uses the larger of `cpu_prefetch_queue_depth` and `gpu_prefetch_queue_depth` as the depth.
        fail_on_device_mismatch, exec_dynamic: Have no effect.
    """

    def __init__(
        self,
        pipeline: Any,
        output_dtypes: Any = None,
        output_shapes: Any = None,
        fail_on_device_mismatch: bool = True,
        *,
        input_datasets: Mapping[str, Any] | None = None,
        batch_size: int = 1,
        num_threads: int = 4,
        device_id: int | None = 0,
        exec_separated: bool = False,
        exec_dynamic: bool | None = False,
        prefetch_queue_depth: int = 2,
        cpu_prefetch_queue_depth: int = 2,
        gpu_prefetch_queue_depth: int = 2,
        dtypes: Any = None,
        shapes: Any = None,
    ) -> None:
        recipe = Recipe(pipeline)
        dtypes, shapes = _either("dtypes", output_dtypes, dtypes), _either("shapes", output_shapes, shapes)
        if dtypes is None:
            raise InvalidType("output_dtypes is required. Pass a tuple with a tf.DType for each output.")
        if not isinstance(dtypes, tuple | list):
            dtypes, shapes = (dtypes,), (shapes,)
        specs = specs_for(len(recipe.outputs), dtypes, shapes)
        sources = self._sources(recipe, input_datasets or {})
        if exec_separated:
            prefetch_queue_depth = max(cpu_prefetch_queue_depth, gpu_prefetch_queue_depth)
        options = {"num_threads": num_threads, "device_id": device_id, "prefetch_queue_depth": prefetch_queue_depth}

        def batches() -> Iterator[tuple[Any, ...]]:
            with closing(recipe.make(sources, batch_size=batch_size, **options)) as running:
                while True:
                    try:
                        outputs = running.run()
                    except StopIteration:
                        return
                    yield tuple(map(dense, outputs, specs, range(len(specs))))

        with tf.device("/cpu:0"):
            self._batches = tf.data.Dataset.from_generator(batches, output_signature=specs).with_options(
                dataset_options()
            )
        super().__init__(self._batches._variant_tensor)

    @property
    def element_spec(self) -> tuple[Any, ...]:
        return self._batches.element_spec

    def _inputs(self) -> list[Any]:
        return [self._batches]

    def _sources(self, recipe: Recipe, input_datasets: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
        """New arguments for each of the pipeline's inputs."""
        if recipe.inputs or input_datasets:
            raise InvalidValue(
                f"DALIDataset cannot feed the input(s) {[*(recipe.inputs or input_datasets)]}. "
                "Use experimental.DALIDatasetWithInputs, with input_datasets."
            )
        return {}


def _either(old_name: str, new: Any, old: Any) -> Any:
    if new is not None and old is not None:
        raise InvalidValue(f"{old_name} is the old name of output_{old_name}. Give only the new one.")
    return old if new is None else new
