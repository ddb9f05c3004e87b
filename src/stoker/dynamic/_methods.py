"""The methods that tensors and batches share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from stoker._engine.dynamic.exposure import wait_for_every_stream
from stoker._graph.expressions import spelling_of
from stoker._graph.operator import REGISTRY
from stoker.dynamic import _calls, _convert
from stoker.dynamic._base import Data, computed, copied, on_host
from stoker.dynamic._device import Device, DeviceLike, gpu_number
from stoker.dynamic._types import DType


class LazyData(Data):
    """Its device is known at once. Asking for its shape, type, layout or values runs the calls behind it."""

    @property
    def device(self) -> Device:
        return Device.CPU if self._value.gpu is None else Device("gpu", self._value.gpu)

    @property
    def dtype(self) -> DType:
        return DType.from_type_id(computed(self).dtype)

    @property
    def layout(self) -> str | None:
        """A letter for each dimension of a sample, such as "HWC"; or None if they have no names."""
        return computed(self).layout or None

    @property
    def ndim(self) -> int:
        """The number of dimensions of a sample."""
        return computed(self).ndim

    def evaluate(self) -> Self:
        """Runs the calls behind it, to the end, and gives it back."""
        computed(self)
        return self

    def cpu(self) -> Self:
        """Itself if it is on the CPU, or else a copy there."""
        return self.to_device(Device.CPU)

    def gpu(self, index: int | None = None) -> Self:
        """Itself if it is on a GPU (on that one, if `index` is given), or else a copy there."""
        return self.to_device("gpu" if index is None else Device("gpu", index))

    def to_device(self, device: DeviceLike, force_copy: bool = False) -> Self:
        """Itself if it is on `device` and no copy is forced, or else a copy there."""
        present = self._value.gpu
        target = gpu_number(device, present)
        if target == present:
            return copied(self) if force_copy else self
        source = self if None in (target, present) else self.cpu().evaluate()
        place = Device.CPU if target is None else Device("gpu", target)
        return source._call("_move", f"{type(self).__name__}.to_device", device=place)

    def __reduce__(self) -> tuple[Any, ...]:
        """Copying and pickling take the values, since the addresses would be wrong."""
        batch = on_host(self)
        samples = [batch.sample(index).copy() for index in range(len(batch))]
        return _convert.unpickled, (samples, batch.dtype, batch.layout, self._value.gpu, self._is_batch)

    def _repr_html_(self) -> str | None:
        from stoker._display.notebook import batch_html

        batch = computed(self)
        if batch.gpu is not None and self._value.exposed:
            wait_for_every_stream(batch.gpu)
        return batch_html(type(self).__name__, batch)

    def _call(self, operator_name: str, spelling: str, **arguments: Any) -> Any:
        return _calls.call(REGISTRY[operator_name], (self,), arguments, spelling)

    def _apply(self, operator_name: str, inputs: Sequence[Any], arguments: Mapping[str, Any]) -> Any:
        return _calls.call(REGISTRY[operator_name], inputs, dict(arguments), spelling_of(operator_name, arguments))

    def _describe(self, shown: int, extent: str) -> str:
        batch = on_host(self)
        samples = [
            np.array2string(batch.sample(index), prefix="    ", edgeitems=2, threshold=50)
            for index in range(min(len(batch), shown))
        ]
        values = ",\n    ".join(samples + ["..."] * (len(batch) > shown))
        layout = f', layout="{self.layout}"' if self.layout else ""
        details = f'dtype={self.dtype}{layout}, device="{self.device}", {extent}'
        return f"{type(self).__name__}(\n    {f'[{values}]' if self._is_batch else values},\n    {details})"
