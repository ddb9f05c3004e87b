"""Readers: objects that keep a place in a data set."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, NoReturn

from stoker._engine import checkpoint as envelope
from stoker._engine.dynamic.capture import Capture, Entry
from stoker._engine.dynamic.plans import Form
from stoker._engine.dynamic.read_ahead import FetchedBatch, ReadAhead, Setup
from stoker._engine.dynamic.recording import Destination, Invocation, Value
from stoker._engine.iteration import Iteration
from stoker._feeds.feed import State
from stoker._feeds.indexed import Indexed
from stoker._feeds.loop import LoopCursor
from stoker._graph.graph import derive_key
from stoker._graph.node import CallSite, Node
from stoker._operators.readers.reader import Reader as ReaderOperator
from stoker._operators.stalls import checked_timeout
from stoker.dynamic import _calls, _checks, _convert
from stoker.dynamic._base import wrap
from stoker.dynamic._context import THREAD, EvalContext, whole_number, workers_of
from stoker.dynamic._device import DeviceLike, gpu_number
from stoker.dynamic._forms import make_operator
from stoker.dynamic._generators import keys_of
from stoker.dynamic._tensor import Tensor
from stoker.errors import InvalidType, StokerError

_KIND = "reader state"


class DynamicReader:
    """Reads ahead of the caller. Without a `seed`, shuffling follows `ndd.random.set_seed`."""

    _declaration: ClassVar[type[ReaderOperator]]

    def __init__(
        self,
        max_batch_size: int | None = None,
        name: str | None = None,
        device: DeviceLike = "cpu",
        *,
        batch_size: int | None = None,
        enable_checkpointing: bool | None = None,
        **arguments: Any,
    ) -> None:
        """`batch_size`, or `max_batch_size`, is the default for `next_epoch`. Checkpointing is always enabled."""
        site = CallSite.here(f"ndd.readers.{type(self).__name__}" + f" {name!r}" * (name is not None))
        try:
            self._gpu = gpu_number(device, None)
            if self._gpu is not None and self._declaration.devices == ("cpu",):
                raise ValueError("it runs only on the CPU. Leave 'device' out, and call .gpu() on what it gives.")
            if None not in (batch_size, max_batch_size) and batch_size != max_batch_size:
                raise ValueError("'batch_size' and 'max_batch_size' mean the same. Give only one of them.")
            self._batch_size = _size(max_batch_size if batch_size is None else batch_size)
            constants = {key: _checks.constant(v) if isinstance(v, Tensor) else v for key, v in arguments.items()}
            operator = make_operator(self._declaration, constants, ())
            assert isinstance(operator, ReaderOperator)
            keys = keys_of()  # not drawn from, so that making a reader moves no later draw
            own_seed = derive_key("operator", operator.seed)
            operator.prepare(key := own_seed if operator.seed >= 0 else derive_key("reader", keys.seed, keys.position))
            self._track = Indexed(Node(operator, "cpu", (), {}, site), key)
        except Exception as error:
            raise site.blame(error)  # noqa: B904 - blame sets the cause
        self.name, self._operator = name, operator
        self._form = Form(operator, "cpu" if self._gpu is None else self._declaration.devices[-1], site)
        self._destination = Destination()
        self._destination.gpu = self._gpu
        self._sought = State(0, {self._track.node: LoopCursor(self._track.first)})  # where reading ahead starts
        self._is_restored = False
        self._pass: object = None
        self._capture: Capture | None = None
        self._ahead: ReadAhead | None = None

    def next_epoch(
        self,
        batch_size: int | None = None,
        ctx: EvalContext | None = None,
        capture: bool = False,
        *,
        compile: bool = False,
        timeout: float | None = None,
    ) -> Iterator[Any]:
        """Goes once over the data set, or over this reader's shard, in batches or else sample by sample.

        Each item is a tuple of the outputs, even of one; or a dictionary, if they have names.

        If the last loop was left early, this starts the following epoch from its beginning. After `set_state`, it
        gives the rest of the epoch that was saved.

        Args:
            batch_size: Every batch is full: the last is padded with `pad_last_batch`, or else runs on.
            ctx: The context whose threads do the reading. By default, the current one.
            capture: Lets the operators in the loop's body run ahead too. The results are the same.
            compile: An older name for `capture`.
            timeout: Raises `StallError` when a batch has been awaited for this many seconds. The loop can go on.
        """
        if compile:
            warnings.warn("'compile' is an old name for 'capture'.", DeprecationWarning, stacklevel=2)
        with _convert.Blamed("next_epoch"):
            size = _size(batch_size) or self._batch_size
            timeout = checked_timeout(timeout)
            if not isinstance(ctx, EvalContext | None):
                raise TypeError(f"'ctx' must be an ndd.EvalContext, not {ctx!r:.60}. Pass the others by name.")
            if (capture or compile) and size is None:
                raise ValueError("capture=True works on batches. Give 'batch_size'.")
        return _ReaderEpoch(self, size, capture or compile, ctx or THREAD.contexts[-1], timeout)

    def __call__(self, *, batch_size: int | None = None, capture: bool = False) -> Any:
        """The next sample, or the next batch, going on from one epoch into the next. A lone output is in no tuple.

        With `capture`, the operators that follow each call run ahead, as in `next_epoch`.
        """
        with _convert.Blamed(self._form.site.spelling):
            size = _size(batch_size) or self._batch_size
        self._choose_capture(size, capture)
        outputs = self._read(size, THREAD.contexts[-1])
        return outputs[0] if isinstance(outputs, tuple) and len(outputs) == 1 else outputs

    def get_metadata(self, batch_size: int | None = None) -> dict[str, Any]:
        """The data set's size and sharding, as `Pipeline.reader_meta` gives them. No `batch_size` changes them."""
        return self._track.meta()

    def get_state(self, *, cuda_stream: Any = None) -> str:
        """A short JSON text that describes what the caller has taken. `cuda_stream` has no effect."""
        cursor, epoch, taken = self._cursor()
        return envelope.dumps(
            _KIND, {"reader": self._blaming(self._track.save, cursor), "epoch": epoch, "taken": taken}
        )

    def set_state(self, state: str) -> None:
        """Goes on from what `get_state` gave, for the same data and sharding."""
        saved = envelope.loads(state, _KIND)
        self._seek(LoopCursor(self._blaming(self._track.load, saved["reader"]), saved["epoch"], saved["taken"]))
        self._is_restored = True

    def __reduce__(self) -> NoReturn:
        raise InvalidType(
            f"{self._form.site.spelling} cannot be pickled or copied. Make it in the process that uses it, on first "
            "use in a DataLoader worker; get_state and set_state carry its place."
        )

    def _begin_epoch(self, batch_size: int | None, capture: bool) -> object:
        """Ends the loop before it, and gives the token of the new one."""
        if self._cursor().taken and not (self._is_restored and not self._state().batches):
            self._seek(self._cursor().at_next_epoch())
        self._choose_capture(batch_size, capture)
        self._pass = object()
        return self._pass

    def _choose_capture(self, batch_size: int | None, capture: bool) -> None:
        self._end_step()
        if batch_size is None or not capture:
            self._capture = None
        elif self._capture is None or self._capture.batch_size != batch_size:
            self._capture = Capture(self._form, batch_size)

    def _blaming(self, function: Any, *arguments: Any) -> Any:
        try:
            return function(*arguments)
        except Exception as error:
            raise self._form.site.blame(error)  # noqa: B904 - blame sets the cause

    def _state(self) -> State:
        return self._sought if self._ahead is None else self._ahead.prefetcher.state

    def _cursor(self) -> LoopCursor:
        return self._state().cursors[self._track.node]

    def _seek(self, cursor: LoopCursor) -> None:
        self._stop_reading_ahead(State(0, {self._track.node: cursor}))
        self._is_restored = False

    def _stop_reading_ahead(self, state: State) -> None:
        ahead, self._ahead, self._sought = self._ahead, None, state
        if ahead is not None:
            ahead.close()

    def _read(
        self,
        batch_size: int | None,
        context: EvalContext,
        timeout: float | None = None,
        note: Callable[[Iteration], None] = lambda _: None,
    ) -> Any:
        capture = self._capture
        gpu = self._destination.gpu if capture is None or capture.gpu is None else capture.gpu
        setup = Setup(batch_size or 1, workers_of(context), gpu, capture.wanted if capture else frozenset())
        if self._ahead is None or self._ahead.setup != setup or self._ahead.process != os.getpid():
            self._stop_reading_ahead(self._state())
            entries = capture.entries_to_run() if capture else [Entry(self._form)]
            self._ahead = ReadAhead(setup, entries, self._track, self._sought)
        ahead = self._ahead

        def hand_over(iteration: Iteration) -> Any:
            note(iteration)
            return self._handed_over(ahead.fetched(iteration), batch_size)

        return ahead.take(hand_over, timeout)

    def _handed_over(self, fetched: FetchedBatch, batch_size: int | None) -> Any:
        size, capture = batch_size or 1, self._capture
        if fetched.outputs is None:  # read again when it is needed, so that the body can catch the error and go on
            values = _calls.submit(Invocation(self._form, [], size, self._gpu, ticket=fetched.indices))
        else:
            values = [Value(batch, size, self._gpu) for batch in fetched.outputs]
        for value in values:
            value.destination = self._destination
        if capture is not None:
            capture.begin_step(values, fetched.ahead)
            THREAD.capture = capture
        outputs = tuple([wrap(value, batch_size is not None) for value in values])
        if names := self._operator.output_names:
            return dict(zip(names, outputs, strict=True))
        return outputs

    def _end_step(self) -> None:
        if self._capture is not None:
            self._capture.end_step()
            if THREAD.capture is self._capture:
                THREAD.capture = None


class _ReaderEpoch:
    """Not a generator, so that it can go on after an error."""

    _pass: object = False  # for __del__, if Ctrl-C cuts __init__ short

    def __init__(
        self, reader: DynamicReader, batch_size: int | None, capture: bool, context: EvalContext, timeout: float | None
    ) -> None:
        self._reader, self._batch_size, self._captures, self._context = reader, batch_size, capture, context
        self._timeout = timeout
        self._ended: bool | None = None  # until the first batch is asked for
        self._last: Iteration | None = None  # the epoch's last batch, once it has been met
        self._pass = reader._begin_epoch(batch_size, capture)

    def __iter__(self) -> _ReaderEpoch:
        return self

    def __reduce__(self) -> NoReturn:
        self._reader.__reduce__()

    def __next__(self) -> Any:
        reader = self._reader
        if self._last and self._last.is_committed:
            self._ended = True
        if reader._pass is self._pass:
            reader._end_step()
        elif self._ended is None:  # made ahead of its turn, as for itertools.chain
            self._pass = reader._begin_epoch(self._batch_size, self._captures)
        elif not self._ended:
            raise StokerError("next_epoch was called again, which ended this epoch. Use a reader for each loop.")
        if self._ended:
            raise StopIteration
        self._ended = False
        return reader._read(self._batch_size, self._context, self._timeout, self._note)

    def _note(self, iteration: Iteration) -> None:
        self._last = None if iteration.step.state.cursors[self._reader._track.node].taken else iteration

    def close(self) -> None:
        """Ends the loop, as leaving it does."""
        self._ended = True
        if self._reader._pass is self._pass and THREAD.capture is self._reader._capture:
            self._reader._end_step()

    __del__ = close


def operator_of(reader: DynamicReader) -> ReaderOperator:
    return reader._operator


def is_between_epochs(reader: DynamicReader) -> bool:
    return not reader._cursor().taken


def _size(batch_size: Any) -> int | None:
    return None if batch_size is None else whole_number("batch_size", batch_size, 1)
