"""The operator as a class."""

from collections.abc import Callable
from typing import Any

from stoker.ops._base import OperatorObject
from stoker.plugin.numba import _function


class NumbaFunction(OperatorObject, declaration=_function.NumbaFunction):
    def __init__(
        self,
        run_fn: Callable[..., None],
        out_types: Any,
        in_types: Any,
        outs_ndim: Any,
        ins_ndim: Any,
        setup_fn: Callable[..., None] | None = None,
        device: str | None = None,
        batch_processing: bool | None = None,
        blocks: Any = None,
        threads_per_block: Any = None,
        **arguments: Any,
    ) -> None:
        types = {"out_types": out_types, "in_types": in_types, "outs_ndim": outs_ndim, "ins_ndim": ins_ndim}
        launch = {"batch_processing": batch_processing, "blocks": blocks, "threads_per_block": threads_per_block}
        super().__init__(run_fn=run_fn, setup_fn=setup_fn, device=device, **types, **launch, **arguments)
