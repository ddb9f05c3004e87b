"""fn.normalize."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from stoker import _native
from stoker._data.batch import Batch, offsets_of
from stoker._data.dtypes import DALIDataType, kernel_type
from stoker._device.kernels import ELEMENTS_PER_TEAM_TILE, Kernel
from stoker._graph.arguments import Arg
from stoker._graph.call import Call, require
from stoker._graph.constants import exact_array
from stoker._graph.operator import Input, Operator
from stoker._operators.image_view import RENDER_TYPES, ImageView, Normalization
from stoker._operators.ragged import flat_values
from stoker._operators.tensor.axes import chosen_axes
from stoker._operators.tensor.columns import (
    ColumnKernel,
    Ending,
    Finish,
    Reduction,
    collapsed,
    counts_along,
    cut,
    reduce,
    runs_of,
    set_columns,
    work_of,
)
from stoker._operators.tensor.strided import with_rank

NORMALIZE = ColumnKernel(_native.normalize, Kernel("_operators/tensor/normalize.cu", "normalize_columns"))
NORMALIZE_ELEMENTS = Kernel("_operators/tensor/normalize.cu", "normalize_elements")


@lru_cache
def _measured_axes(
    axes: tuple[int, ...] | None, names: str | None, ndim: int, layout: str
) -> tuple[list[int], list[slice]]:
    chosen = chosen_axes(axes, names, ndim, layout)
    return chosen, runs_of(chosen)


class TensorArg(Arg):
    """Takes an array as well as a number."""

    def convert(self, value: Any) -> Any:
        array = exact_array(value) if np.ndim(value) else np.zeros(())
        return array.astype(np.float32) if array.size != 1 else super().convert(np.ravel(value)[0])


class Normalize(Operator, name="normalize"):
    """Gives `scale * (input - mean) / stddev + shift`, with the mean and deviation given or measured along some axes.

    Where the deviation is 0, the result is `shift`.
    """

    inputs = (Input("input", "Any batch."),)
    defers_output = accepts_deferred = True
    axes = Arg(
        int,
        None,
        "The axes to measure along. By default, those that `mean` and `stddev` do not vary along.",
        many=True,
    )
    axis_names = Arg(str, None, "The same, as letters of the layout.")
    batch = Arg(bool, False, "Measures the whole batch together. The samples must agree on the other axes.")
    mean = TensorArg(
        float, None, "A number, or a tensor that broadcasts to the sample. By default, measured.", per_sample=True
    )
    stddev = TensorArg(float, None, "The same, for the standard deviation.", per_sample=True)
    ddof = Arg(int, 0, "Is taken from the number of elements when the variance is measured.", minimum=0)
    epsilon = Arg(float, 0.0, "Is added to the variance.", minimum=0)
    scale = Arg(float, 1.0, "The output's standard deviation.")
    shift = Arg(float, 0.0, "The output's mean.")
    dtype = Arg(DALIDataType, DALIDataType.FLOAT, "The output's type. Integers are rounded and clamped.")

    @property
    def mixes_samples(self) -> bool:
        return bool(self.batch)

    def check(self) -> None:
        self.exclusive("axes", "axis_names")
        if self.axes == () or self.axis_names == "":
            raise ValueError("give at least one axis to measure along, or leave the argument out to use them all.")

    def execute(self, call: Call, *inputs: Any) -> Any:
        (data,) = inputs
        if isinstance(data, ImageView) and self._is_step_of_image_pass(data):
            data = ImageView.of(call, data, to_normalize=True)
            if isinstance(data, ImageView):
                mean, stddev = (
                    np.array(values, np.float32).reshape(1, -1).repeat(call.batch_size, 0)
                    for values in (self.mean, self.stddev)
                )
                terms = Normalization(mean, self._factors(stddev), self.shift)
                return data.normalize(terms, self.dtype, "HWC", data.shapes[:, 2].copy(), 0.0)
        return self._normalize(call, call.concrete(data))

    def _is_step_of_image_pass(self, images: ImageView) -> bool:
        if not {"mean", "stddev"} <= self.constants.keys() or not self.given.isdisjoint(("axes", "axis_names")):
            return False
        channels = images.shapes[:, 2]
        by_channel = all(
            not shape or (len(shape) <= 3 and math.prod(shape) == shape[-1] and (channels == shape[-1]).all())
            for shape in map(np.shape, (self.mean, self.stddev))
        )
        return by_channel and images.layout == "HWC" and self.dtype in RENDER_TYPES

    def _factors(self, stddev: np.ndarray) -> np.ndarray:
        deviations = np.sqrt(stddev.astype(np.float64) ** 2 + self.epsilon) if self.epsilon else stddev
        return np.divide(self.scale, deviations, out=np.zeros_like(stddev), where=deviations != 0)

    def _normalize(self, call: Call, data: Batch) -> Batch:
        if self.given.isdisjoint(("mean", "stddev")):
            means = factors = None
            axes, (*earlier_runs, run) = _measured_axes(self.axes, self.axis_names, data.ndim, data.layout)
        else:
            means, factors = self._given(call, "mean", data), self._given(call, "stddev", data)
            axes = self._axes(data, [values for values in (means, factors) if values is not None])
            *earlier_runs, run = runs_of(axes)
        jobs = np.zeros(len(data), _native.NORMALIZE_JOB)
        is_split = cut(jobs, data, run, call.on_gpu)
        # Otherwise the kernel measures each column itself, just before it writes it.
        if self.batch or earlier_runs or is_split:
            if means is None:
                means = self._measure(call, data, axes, None)
            if factors is None:
                factors = self._measure(call, data, axes, means)
        for name, values in (("means", means), ("factors", factors)):
            if values is not None:
                set_columns(call, jobs[name], values, data, run)
        output = call.allocate(data.shapes, self.dtype, data.layout)
        jobs["output"], jobs["output_type"] = output.addresses, kernel_type(self.dtype)
        jobs["divisor"], jobs["epsilon"] = jobs["slabs"]["length"] - self.ddof, self.epsilon
        jobs["scale"], jobs["shift"] = self.scale, self.shift
        call.lane.keep(data.owners)
        if call.on_gpu and means is not None and factors is not None:
            NORMALIZE_ELEMENTS.launch_tiles(call.lane, call.table(jobs), data.volumes, ELEMENTS_PER_TEAM_TILE)
        else:
            NORMALIZE.run(call, jobs, work_of(jobs, call.on_gpu))
        return output

    def _given(self, call: Call, name: str, data: Batch) -> Batch | None:
        """The means, or the factors that the deviations stand for, on the operator's device and in the data's rank."""
        if name in call.per_sample:
            if not (given := call.per_sample[name]).is_uniform:  # the shapes decide which axes are measured
                call.refuse_group()
            values, offsets = flat_values(call, given).astype(np.float32), offsets_of(given.volumes)[0]
        elif name in self.given:
            values, offsets = np.array(getattr(self, name), np.float32, ndmin=1), np.zeros(len(data), np.int64)
            given = Batch.from_samples([values]).select(offsets)
        else:
            return None
        if (given.volumes == 1).all():
            given = given.replace(shapes=given.shapes[:, :0])
        if given.ndim > data.ndim:
            raise ValueError(f"'{name}' has {given.ndim} dimensions, but the input has only {data.ndim}.")
        shapes = with_rank(given, data.ndim).shapes
        fits = (shapes == data.shapes) | (shapes == 1)
        require(fits, f"each extent of '{name}' must be 1 or the input's", given.shapes, data.sources)
        if name == "stddev":
            values = self._factors(values)
        table = call.table(values if values.size else np.zeros(1, np.float32))
        return Batch(table + offsets * 4, shapes, DALIDataType.FLOAT, "", data.gpu)

    def _axes(self, data: Batch, given: list[Batch]) -> list[int]:
        axes = chosen_axes(self.axes, self.axis_names, data.ndim, data.layout)
        if self.given.isdisjoint(("axes", "axis_names")):
            return [axis for axis in axes if all((values.shapes[:, axis] == 1).all() for values in given)]
        for values in given:
            rule = f"'mean' and 'stddev' must have extent 1 on the axes {axes}, which are measured along"
            require(values.shapes[:, axes] == 1, rule, values.shapes, data.sources)
        return axes

    def _measure(self, call: Call, data: Batch, axes: list[int], means: Batch | None) -> Batch:
        """The means, or given those, the factors."""
        counts = counts_along(call, data, tuple(axes))
        counts = counts.sum() if self.batch else counts
        reduction, ending = Reduction.REAL_SUM, Ending(Finish.QUOTIENT, counts)
        if means is not None:
            reduction = Reduction.SQUARES
            ending = Ending(Finish.INVERSE_ROOT, counts - self.ddof, self.epsilon, self.scale)
        if not self.batch or not len(data):
            return reduce(call, data, axes, reduction, DALIDataType.FLOAT, ending, means)
        shapes = collapsed(data.shapes, axes)
        rule = "with batch=True, the samples must have equal extents on the axes that are not measured along"
        require(shapes == shapes[0], rule, data.shapes, data.sources)
        totals = reduce(call, data, axes, reduction, DALIDataType.FLOAT64, Ending(), means)
        stacked = totals.replace(addresses=totals.addresses[:1], shapes=np.array([totals.dense_shape]))
        result = reduce(call, stacked, [0], Reduction.REAL_SUM, DALIDataType.FLOAT, ending)
        return result.replace(addresses=result.addresses.repeat(len(data)), shapes=shapes)
