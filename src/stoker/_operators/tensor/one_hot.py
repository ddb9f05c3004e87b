"""fn.one_hot."""

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, kernel_type, numpy_dtype
from stoker._device.kernels import ElementKernel, Kernel
from stoker._graph.arguments import Arg
from stoker._graph.call import Call
from stoker._graph.operator import Input, Operator
from stoker._operators.tensor.axes import axes_from_numbers, require_layout
from stoker._operators.tensor.fills import as_elements

ONE_HOT = ElementKernel(_native.one_hot, Kernel("_operators/tensor/one_hot.cu", "one_hot"))


class OneHot(Operator, name="one_hot"):
    """Adds an axis with a place for each class. A number that is no class, such as 255 in a mask, turns none on.

    Without `axis`, samples that all have one element count as scalars, so the output is a vector.
    """

    inputs = (Input("input", "Class numbers."),)
    num_classes = Arg(int, 0, "The new axis's extent.", minimum=0)
    axis = Arg(int, -1, "Its place in the output. Negative numbers count from the end.")
    axis_name = Arg(str, None, "Its letter in the layout. Without one, the output has no layout.")
    on_value = Arg(float, 1.0, "The value at an element's own class.")
    off_value = Arg(float, 0.0, "The value at the others.")
    dtype = Arg(DALIDataType, DALIDataType.FLOAT, "The output's type.")

    def check(self) -> None:
        if self.axis_name is not None and len(self.axis_name) != 1:
            raise ValueError(f"'axis_name' must be one letter, not '{self.axis_name}'.")
        dtype = numpy_dtype(self.dtype)
        elements = np.concatenate(
            [as_elements(name, [getattr(self, name)], dtype) for name in ("on_value", "off_value")]
        )
        self._bits = elements.view(f"i{elements.itemsize}").tolist()

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        (data,) = inputs
        if "axis" not in self.given and (are_single := data.volumes == 1).any():
            if are_single.all():
                data = data.replace(shapes=data.shapes[:, :0], layout="")
            else:
                call.refuse_group()
        (axis,) = axes_from_numbers([self.axis], data.ndim + 1, "axis")
        layout = ""
        if self.axis_name:
            require_layout(data.layout, data.ndim)
            layout = data.layout[:axis] + self.axis_name + data.layout[axis:]
        output = call.allocate(np.insert(data.shapes, axis, self.num_classes, axis=1), self.dtype, layout)
        jobs = np.zeros(len(data), _native.ONE_HOT_JOB)
        jobs["source"], jobs["source_type"] = data.addresses, kernel_type(data.dtype)
        jobs["output"], jobs["unit"], jobs["count"] = output.addresses, output.itemsize, output.volumes
        jobs["classes"], jobs["inner"] = self.num_classes, data.shapes[:, axis:].prod(axis=1)
        jobs["on"], jobs["off"] = self._bits
        call.lane.keep(data.owners)
        ONE_HOT.run(call.lane, jobs, call.on_gpu)
        return output
