"""fn.python_function and its relatives."""

import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import Any

import numpy as np

from stoker._data import dlpack
from stoker._data.batch import Batch
from stoker._data.dtypes import numpy_dtype
from stoker._device.export import mark_exported
from stoker._device.transfer import copy_batch
from stoker._graph.arguments import REQUIRED, Arg, hint
from stoker._graph.call import Call
from stoker._graph.operator import Input
from stoker._operators.class_ids import KeepsIds
from stoker._operators.python.arrays import copy_sample, split_outputs, view_batch

_running = threading.local()


def current_stream() -> int | None:
    """The handle of the CUDA stream of the Python function that is running on this thread, if it is on the GPU."""
    return getattr(_running, "stream", None)


class Exported:
    """One sample, for `from_dlpack`. Its values are complete."""

    def __init__(self, batch: Batch, index: int) -> None:
        self._batch_and_index = batch, index

    def __dlpack_device__(self) -> tuple[int, int]:
        return dlpack.device_of(self._batch_and_index[0].gpu)

    def __dlpack__(self, stream: Any = None, *, max_version: tuple[int, int] | None = None, **options: Any) -> Any:
        return dlpack.export(*self._batch_and_index, max_version)


class WeakFunction:
    """Calls a function that something else keeps alive."""

    def __init__(self, holder: partial[Any]) -> None:
        self._holder = weakref.ref(holder)

    @property
    def holder(self) -> partial[Any]:
        if (holder := self._holder()) is None:
            raise RuntimeError(
                "its function belonged to a pipeline that is gone. Call the operator again for this one."
            )
        return holder

    def __call__(self, *arguments: Any) -> Any:
        return self.holder(*arguments)


class UserFunction(KeepsIds):
    """A subclass says in which form the function gets its samples."""

    inputs = (Input("inputs", "Batches, one for each of the function's parameters.", optional=True),)
    variadic = True
    takes_turns = True
    is_pure = False

    function = Arg(object, REQUIRED, "What to call. It returns a tuple if there are several outputs.")
    num_outputs = Arg(int, 1, "How many values it returns. With 0, it returns None.", minimum=0)
    batch_processing = Arg(
        bool, False, "Calls it once for each batch, with lists of samples, not once for each sample."
    )
    output_layouts = Arg(object, None, "The outputs' layout, or a list with one for each.")

    @property
    def output_count(self) -> int:
        return self.num_outputs

    def check(self) -> None:
        if not callable(self.function):
            raise TypeError(f"'function' must be callable, not {self.function!r:.60}.")
        given = self.output_layouts
        layouts = list(given) if isinstance(given, list | tuple) else [given] * self.num_outputs
        if len(layouts) > self.num_outputs or not all(isinstance(layout, str | None) for layout in layouts):
            raise ValueError(
                f"'output_layouts' must be a string, or at most {self.num_outputs} of them, not {given!r}."
            )
        self._layouts = [layout or "" for layout in layouts] + [""] * (self.num_outputs - len(layouts))
        self.preserve = True  # the function may have effects, so it is not pruned

    def gives_ids(self, call: Call, inputs: Sequence[Any]) -> bool:
        return bool(inputs) and all(value.holds_ids for value in inputs)

    def fits_ids(self, inputs: Sequence[Any], output: Any) -> bool:
        return numpy_dtype(output.dtype).kind in "iub"

    def let_go_of_function(self) -> Callable[..., Any]:
        """The caller keeps it instead: threads keep the operator alive, and the function may refer to the pipeline."""
        holder = self.function.holder if isinstance(self.function, WeakFunction) else partial(self.function)
        self.function = self.constants["function"] = WeakFunction(holder)
        return holder

    def present(self, batch: Batch, index: int) -> Any:
        raise NotImplementedError

    def use_device(self, number: int) -> AbstractContextManager[Any]:
        """Makes the function's library work on the pipeline's GPU."""
        return nullcontext()

    def execute(self, call: Call, *inputs: Batch) -> list[Batch]:
        # Programs do write to their arguments, and the originals may be constants, or another operator's input.
        copies = [copy_batch(call.lane, batch, batch.gpu is not None) for batch in inputs]
        complete_work(call)
        for copy in copies:
            mark_exported(copy)
        count = len(copies[0]) if copies else call.batch_size
        with call.turn or nullcontext(), self._device(call):
            _check_open(call)
            columns = [[self.present(copy, index) for index in range(count)] for copy in copies]
            if self.batch_processing and count:
                results = self._split(self.function(*columns))
            else:
                rows = [self._call_for_sample(call, [column[index] for column in columns]) for index in range(count)]
                results = [[row[output] for row in rows] for output in range(self.num_outputs)]
            outputs = [self._output(call, index, result, count) for index, result in enumerate(results)]
            complete_work(call)  # before another call can reuse the memory
        return outputs

    def _call_for_sample(self, call: Call, arguments: list[Any]) -> list[Any]:
        """Copies the results, since the function could fill the same arrays again for the next sample."""
        _check_open(call)
        results = self._split(self.function(*arguments))
        return [value if any(value is own for own in arguments) else _copied(call, value) for value in results]

    def _split(self, result: Any) -> Sequence[Any]:
        if not self.num_outputs:
            if result is not None and not (isinstance(result, tuple) and not result):
                raise ValueError("num_outputs is 0, but the function returned something. Make them agree.")
            return ()
        if result is None:
            raise TypeError("the function returned None. Return its result, or pass num_outputs=0.")
        is_lone = self.num_outputs == 1 and not isinstance(result, tuple)
        return split_outputs(result, None if is_lone else self.num_outputs)

    def _output(self, call: Call, index: int, result: Any, count: int) -> Batch:
        batch, layout = view_batch(result, call.lane), self._layouts[index]
        if len(batch) != count:
            raise ValueError(f"the function returned {len(batch)} samples as output {index}, for a batch of {count}.")
        if not count:
            batch = batch.replace(shapes=np.zeros((0, len(layout) or batch.ndim), np.int64))
        if layout and len(layout) != batch.ndim:
            raise ValueError(f"output {index} has {batch.ndim} dimension(s), which the layout {layout!r} does not fit.")
        if batch.gpu is not None and not call.on_gpu:
            raise ValueError(f"output {index} is on the GPU. Return it on the CPU, or pass device='gpu'.")
        return copy_batch(call.lane, batch.replace(layout=layout), call.on_gpu)

    @contextmanager
    def _device(self, call: Call) -> Iterator[None]:
        if not (call.on_gpu and call.lane.gpu):
            yield
            return
        _running.stream = call.lane.stream_handle
        try:
            with self.use_device(call.lane.gpu.number):
                yield
        finally:
            _running.stream = None


class PythonFunction(UserFunction, name="python_function"):
    """Calls a function on NumPy arrays, or on the GPU on CuPy arrays.

    A pipeline calls its functions one at a time and in the order of the batches, on threads of its own. It calls them
    even if nothing uses their outputs. Their arguments are copies, which they may change.
    """

    def present(self, batch: Batch, index: int) -> Any:
        return batch.sample(index) if batch.gpu is None else import_cupy().from_dlpack(Exported(batch, index))

    def use_device(self, number: int) -> AbstractContextManager[Any]:
        return import_cupy().cuda.Device(number)


class DLTensorPythonFunction(UserFunction, name="dl_tensor_python_function"):
    """Like `python_function`, with DLPack capsules for samples.

    On the GPU, work that fills a returned capsule must be finished, or be queued on the operator's own stream.
    """

    batch_processing = Arg(bool, True, "Calls it once for each batch, with lists of samples, not once for each sample.")
    synchronize_stream = hint(bool, True, "the inputs are always complete before the call")

    def present(self, batch: Batch, index: int) -> Any:
        return Exported(batch, index).__dlpack__()


def _check_open(call: Call) -> None:
    if call.lane.resources.is_cancelled:
        raise RuntimeError("the pipeline was closed.")


def _copied(call: Call, value: Any) -> Any:
    """A GPU library copies on its own stream, which spares a wait for each sample."""
    copy = getattr(value, "clone", None) or getattr(value, "copy", None)
    return copy() if copy and hasattr(value, "__dlpack__") else copy_sample(value, call.lane)


def complete_work(call: Call) -> None:
    call.lane.flush()
    if call.on_gpu and call.lane.gpu:
        call.lane.gpu.synchronize(call.lane.stream_handle)


def import_cupy() -> Any:
    try:
        import cupy
    except ImportError:
        raise RuntimeError(
            "on the GPU it hands over CuPy arrays, and CuPy is missing: pip install cupy-cuda13x (or cupy-cuda12x)."
        ) from None
    return cupy
