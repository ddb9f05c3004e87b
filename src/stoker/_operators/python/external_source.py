"""The declaration of fn.external_source. A pipeline pulls the data through a `Source`, and makes it the ticket."""

from typing import Any, NamedTuple

import numpy as np

from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType
from stoker._device.transfer import copy_batch
from stoker._graph.arguments import Arg, hint
from stoker._graph.call import Call
from stoker._graph.operator import Operator
from stoker._graph.tracing import debugger
from stoker._operators.python.producer import Cycle, Producer

_CYCLES: dict[Any, Cycle] = {False: "no", "no": "no", True: "quiet", "quiet": "quiet", "raise": "raise"}


class Delivery(NamedTuple):
    """One output's batch. If nothing else will write to its memory, it can reach the caller without a copy."""

    batch: Batch
    is_private: bool
    ready: int | None = None  # an event, if the user's stream may still be writing it


class ExternalSource(Operator, name="external_source"):
    """Brings in data from Python: from `source`, or else from `Pipeline.feed_input`.

    A sample is a NumPy, torch or CuPy array, or any object with DLPack or the CUDA array interface. A batch is a list
    of samples, a TensorList, or one array whose first dimension counts them; it may be shorter than the pipeline's
    batch size. StopIteration ends the epoch, and `Pipeline.reset` starts the next.
    """

    is_stateful = gives_samples = True
    remedy_in_dynamic_mode = "use ExternalSource"
    fed_source: Any = None  # a subclass's own kind of FedSource

    source = Arg(
        object,
        None,
        "An iterable, a generator function, or a callable. A callable may take one argument: a types.SampleInfo if "
        "`batch` is False, and otherwise the batch's number in the epoch.",
    )
    num_outputs = Arg(
        int, None, "If given, the source returns this many values at once, and the call gives a list.", minimum=1
    )
    cycle = Arg(
        object,
        False,
        'When an iterable ends: True or "quiet" starts it again, "raise" ends the epoch and then starts it again.',
    )
    batch = Arg(bool, True, "Whether the source gives whole batches, or one sample at a time.")
    batch_info = Arg(bool, False, "Passes a types.BatchInfo in place of the batch's number.")
    layout = Arg(object, None, "The samples' layout, or a list with one for each output.")
    dtype = Arg(object, None, "The type that the data is checked to have, or a list with one for each output.")
    ndim = Arg(object, None, "The dimensions that a sample is checked to have, or a list with one for each output.")
    no_copy = Arg(bool, False, "Reads the data in place. It must not change until its batch has been returned.")
    cuda_stream = Arg(object, None, "The stream that writes GPU data. By default, its library's current stream.")
    blocking = Arg(bool, False, "Makes `run` wait for another thread's `feed_input`, instead of raising.")
    repeat_last = Arg(bool, False, "Uses the last batch that was fed again, whenever there is no new one.")
    parallel = Arg(bool, False, "Runs the source in the pipeline's `py_num_workers` workers.")
    prefetch_queue_depth = Arg(
        int, None, "Batches that the workers prepare ahead. By default, enough to keep them all busy.", minimum=1
    )
    bytes_per_sample_hint = Arg(int, None, "The workers' shared memory to start with. It grows as needed.", minimum=1)
    use_copy_kernel = hint(bool, False)

    @property
    def output_count(self) -> int:
        return self.num_outputs or 1

    def check(self) -> None:
        if not isinstance(self.cycle, bool | int | str) or self.cycle not in _CYCLES:
            raise ValueError(f"'cycle' must be True, False, 'no', 'quiet' or 'raise', not {self.cycle!r}.")
        self.layouts = [value or "" for value in self._for_each_output("layout", str)]
        self.dtypes = self._for_each_output("dtype", DALIDataType)
        self.ndims = self._for_each_output("ndim", int)
        for layout, ndim in zip(self.layouts, self.ndims, strict=True):
            if layout and ndim not in (None, len(layout)):
                raise ValueError(f"the layout {layout!r} has {len(layout)} dimensions, but 'ndim' is {ndim}.")
        for name in ("prefetch_queue_depth", "bytes_per_sample_hint"):
            if name in self.given and not self.parallel:
                raise ValueError(f"'{name}' is for parallel sources. Leave it out, or pass parallel=True.")
        self.producer: Producer | None = None
        self.is_fed = self.source is None
        if self.is_fed:
            self._check_fed()
        else:
            self._check_source()

    def _check_fed(self) -> None:
        if _CYCLES[self.cycle] != "no" or self.parallel or self.num_outputs is not None:
            name = "parallel" if self.parallel else "cycle" if self.num_outputs is None else "num_outputs"
            raise ValueError(f"'{name}' needs a 'source'. For feed_input, call external_source once for each input.")

    def _check_source(self) -> None:
        if self.repeat_last:
            raise ValueError("'repeat_last' is for data from feed_input, so it cannot be used with a 'source'.")
        self.producer = Producer(self.source, _CYCLES[self.cycle], self.batch_info)
        if self.parallel and not (self.producer.is_indexed or (self.producer.is_iterable and self.batch)):
            raise TypeError(
                "a parallel source must be a callable of one argument, which says what to produce, "
                "or an iterable of whole batches."
            )
        # Debug mode makes this operator again for each batch, and `iter` would start some sources afresh.
        if self.producer.is_iterable and not self.parallel and debugger() is None:
            self.producer.start()

    def _for_each_output(self, name: str, kind: type) -> list[Any]:
        given = getattr(self, name)
        values = list(given) if isinstance(given, list | tuple) else [given] * self.output_count
        if len(values) > self.output_count:
            raise ValueError(f"'{name}' has {len(values)} entries, for {self.output_count} output(s).")
        convert = Arg(kind, None, "", name=name).convert
        converted = [None if value is None or value is DALIDataType.NO_TYPE else convert(value) for value in values]
        return converted + [None] * (self.output_count - len(values))

    def let_go_of_source(self) -> None:
        """The pipeline's threads keep its operators alive. A source that refers to the pipeline must not be kept so."""
        self.source = self.producer = None
        self.constants.pop("source", None)

    def select_samples(self, ticket: list[Delivery], places: np.ndarray) -> list[Delivery]:
        return [delivery._replace(batch=delivery.batch.select(places)) for delivery in ticket]

    def execute(self, call: Call, *inputs: Batch) -> list[Batch]:
        outputs = []
        for batch, is_private, ready in call.ticket:
            if ready is not None:
                call.lane.enqueue(call.lane.stream.wait_for(ready))
            if is_private:
                call.lane.adopt(batch)
            moves = call.on_gpu != (batch.gpu is not None)
            outputs.append(copy_batch(call.lane, batch, call.on_gpu) if moves else batch)
        return outputs
