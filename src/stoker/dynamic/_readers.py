"""Readers: objects that keep a place in a data set."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator
from typing import Any, ClassVar, NoReturn

from stoker._engine import checkpoint as envelope
from stoker._engine.capture import Capture, Entry
from stoker._engine.plans import Form
from stoker._engine.prefetch import Fetched, Prefetcher, Setup
from stoker._engine.recording import Destination, Invocation, Value
from stoker._graph.graph import derive_key
from stoker._graph.node import CallSite
from stoker._operators.patience import checked_timeout
from stoker._operators.readers.order import Cursor
from stoker._operators.readers.reader import Reader as ReaderOperator
from stoker.dynamic import _calls, _checks, _convert
from stoker.dynamic._context import THREAD, EvalContext, whole_number
from stoker.dynamic._device import DeviceLike, gpu_number
from stoker.dynamic._forms import make_operator
from stoker.dynamic._tensor import Tensor
from stoker.dynamic.random import get_default_rng
from stoker.errors import InvalidType, StokerError

_KIND = "reader state"


class Reader:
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
            keys = get_default_rng()._keys  # not drawn from, so that making a reader moves no later draw
            own_seed = derive_key("operator", operator.seed)
            operator.prepare(own_seed if operator.seed >= 0 else derive_key("reader", keys.seed, keys.position))
        except Exception as error:
            raise site.blame(error)  # noqa: B904 - blame sets the cause
        self._operator = operator
        self._form = Form(operator, "cpu" if self._gpu is None else self._declaration.devices[-1], site)
        self._destination = Destination()
        self._destination.gpu = self._gpu
        self._epoch, self._taken = 0, 0  # the caller's epochs, which may straddle the data set's; samples in this one
        self._resumes = False
        self._pass: object = None
        self._capture: Capture | None = None
        self._prefetcher: Prefetcher | None = None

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
        return _Epoch(self, size, capture or compile, ctx or THREAD.contexts[-1], timeout)

    def __call__(self, *, batch_size: int | None = None) -> Any:
        """The next sample, or the next batch, going on from one epoch into the next. A lone output is in no tuple."""
        with _convert.Blamed(self._form.site.spelling):
            size = _size(batch_size) or self._batch_size
        self._end_step()
        self._capture = None
        outputs = self._read(size, THREAD.contexts[-1])
        return outputs[0] if isinstance(outputs, tuple) and len(outputs) == 1 else outputs

    def get_metadata(self, batch_size: int | None = None) -> dict[str, Any]:
        """The data set's size and sharding, as `Pipeline.reader_meta` gives them. No `batch_size` changes them."""
        return self._blaming(self._operator.meta)

    def get_state(self, *, cuda_stream: Any = None) -> str:
        """A short JSON text that describes what the caller has taken. `cuda_stream` has no effect."""
        reader = self._blaming(self._operator.get_state)
        return envelope.dumps(_KIND, {"reader": reader, "epoch": self._epoch, "taken": self._taken})

    def set_state(self, state: str) -> None:
        """Goes on from what `get_state` gave, for the same data and sharding."""
        saved = envelope.loads(state, _KIND)
        self._blaming(self._operator.set_state, saved["reader"])
        self._epoch, self._taken, self._resumes = saved["epoch"], saved["taken"], True

    def __reduce__(self) -> NoReturn:
        raise InvalidType(
            f"{self._form.site.spelling} cannot be pickled or copied. Make it in the process that uses it, on first "
            "use in a DataLoader worker; get_state and set_state carry its place."
        )

    def _begin_epoch(self, batch_size: int | None, capture: bool) -> object:
        """Ends the loop before it, and gives the token of the new one."""
        if self._taken and not self._resumes:
            epoch, offset = self._operator.cursor
            self._epoch, self._taken = epoch + bool(offset), 0
            self._operator.cursor = Cursor(self._epoch)
        self._end_step()
        if batch_size is None or not capture:
            self._capture = None
        elif self._capture is None or self._capture.batch_size != batch_size:
            self._capture = Capture(self._form, batch_size)
        self._pass = object()
        return self._pass

    def _blaming(self, function: Any, *arguments: Any) -> Any:
        try:
            return function(*arguments)
        except Exception as error:
            raise self._form.site.blame(error)  # noqa: B904 - blame sets the cause

    def _read(self, batch_size: int | None, context: EvalContext, timeout: float | None = None) -> Any:
        size, capture, order = batch_size or 1, self._capture, self._blaming(self._operator.order)
        gpu = self._destination.gpu if capture is None or capture.gpu is None else capture.gpu
        setup = Setup(order, size, context.thread_pool._workers, gpu, capture.wanted if capture else frozenset())
        place = self._operator.cursor, self._epoch, self._taken, self._resumes
        fetched = self._prefetcher_for(setup).take(self._operator.cursor, not self._taken, timeout)
        try:
            self._operator.cursor, self._taken, self._resumes = fetched.cursor, self._taken + size, False
            if self._taken >= order.epoch_length(self._epoch):
                self._epoch, self._taken = self._epoch + 1, 0
            return self._handed_over(fetched, batch_size)
        except BaseException as error:
            if not isinstance(error, Exception):  # Ctrl-C is no fault of the batch's, which is read again
                self._operator.cursor, self._epoch, self._taken, self._resumes = place
            raise

    def _handed_over(self, fetched: Fetched, batch_size: int | None) -> Any:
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
        outputs = tuple([_convert.wrap(value, batch_size is not None) for value in values])
        if names := self._operator.output_names:
            return dict(zip(names, outputs, strict=True))
        return outputs

    def _prefetcher_for(self, setup: Setup) -> Prefetcher:
        if self._prefetcher is None or self._prefetcher.setup != setup or self._prefetcher.process != os.getpid():
            if self._prefetcher is not None:
                self._prefetcher.close()
            self._prefetcher = None
            entries = self._capture.entries_to_run() if self._capture else [Entry(self._form)]
            self._prefetcher = Prefetcher(setup, entries)
        return self._prefetcher

    def _end_step(self) -> None:
        if self._capture is not None:
            self._capture.end_step()
            if THREAD.capture is self._capture:
                THREAD.capture = None


class _Epoch:
    """Not a generator, so that it can go on after an error."""

    _pass: object = False  # for __del__, if Ctrl-C cuts __init__ short

    def __init__(
        self, reader: Reader, batch_size: int | None, capture: bool, context: EvalContext, timeout: float | None
    ) -> None:
        self._reader, self._batch_size, self._captures, self._context = reader, batch_size, capture, context
        self._timeout = timeout
        self._ended: bool | None = None  # until the first batch is asked for
        self._pass = reader._begin_epoch(batch_size, capture)

    def __iter__(self) -> _Epoch:
        return self

    def __reduce__(self) -> NoReturn:
        self._reader.__reduce__()

    def __next__(self) -> Any:
        reader = self._reader
        if reader._pass is self._pass:
            reader._end_step()
        elif self._ended is None:  # made ahead of its turn, as for itertools.chain
            self._pass = reader._begin_epoch(self._batch_size, self._captures)
        elif not self._ended:
            raise StokerError("next_epoch was called again, which ended this epoch. Use a reader for each loop.")
        if self._ended:
            raise StopIteration
        epoch = reader._epoch
        try:
            return reader._read(self._batch_size, self._context, self._timeout)
        finally:
            self._ended = reader._epoch != epoch

    def close(self) -> None:
        """Ends the loop, as leaving it does."""
        self._ended = True
        if self._reader._pass is self._pass and THREAD.capture is self._reader._capture:
            self._reader._end_step()

    __del__ = close


def _size(batch_size: Any) -> int | None:
    return None if batch_size is None else whole_number("batch_size", batch_size, 1)
