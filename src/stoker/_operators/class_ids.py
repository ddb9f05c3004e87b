"""Following class ids from the operator that makes them to those that resample, which must not blend them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stoker._data.dtypes import DALIDataType, DALIInterpType, numpy_dtype
from stoker._graph.call import Call
from stoker._graph.operator import Operator


class KeepsIds(Operator):
    """Moves, picks or renumbers values, so class ids that go in come out. Any other operator's result holds none."""

    def gives_ids(self, call: Call, inputs: Sequence[Any]) -> bool:
        return bool(inputs and inputs[0].holds_ids)

    def fits_ids(self, inputs: Sequence[Any], output: Any) -> bool:
        """Asked of each output, if `gives_ids`. A comparison that becomes floats is a soft mask, meant for blending."""
        id_types = {value.dtype for value in inputs if value.holds_ids}
        return id_types != {DALIDataType.BOOL} or numpy_dtype(output.dtype).kind in "iub"


class JoinsIds(KeepsIds):
    """Takes values from all of its inputs, and not just from the first."""

    def gives_ids(self, call: Call, inputs: Sequence[Any]) -> bool:
        return any(value.holds_ids for value in inputs)


def filter_for_ids(call: Call, *arguments: str) -> DALIInterpType:
    """Nearest, which is the only filter that the arguments may ask for."""
    for name in arguments:
        if name in call.node.operator.given and np.any(call.scalars(name) != DALIInterpType.INTERP_NN):
            raise ValueError(
                f"the input holds class ids, and the filter in '{name}' would blend them into ids of other classes. "
                f"Leave '{name}' out, or pass types.INTERP_NN. For soft labels, call fn.one_hot first."
            )
    return DALIInterpType.INTERP_NN
