"""An operator whose body Numba compiles."""

from collections.abc import Callable as _Callable
from typing import Any as _Any

from stoker.ops._base import OperatorObject as _OperatorObject
from stoker.plugin.numba import _function, fn

__all__ = ["NumbaFunction", "experimental", "fn"]


class NumbaFunction(_OperatorObject, declaration=_function.NumbaFunction):
    def __init__(
        self,
        run_fn: _Callable[..., None],
        out_types: _Any,
        in_types: _Any,
        outs_ndim: _Any,
        ins_ndim: _Any,
        setup_fn: _Callable[..., None] | None = None,
        device: str | None = None,
        batch_processing: bool | None = None,
        blocks: _Any = None,
        threads_per_block: _Any = None,
        **arguments: _Any,
    ) -> None:
        types = {"out_types": out_types, "in_types": in_types, "outs_ndim": outs_ndim, "ins_ndim": ins_ndim}
        launch = {"batch_processing": batch_processing, "blocks": blocks, "threads_per_block": threads_per_block}
        super().__init__(run_fn=run_fn, setup_fn=setup_fn, device=device, **types, **launch, **arguments)


from stoker.plugin.numba import experimental  # noqa: E402 - it needs the class
