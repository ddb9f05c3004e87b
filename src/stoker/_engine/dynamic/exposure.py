"""Keeps laziness invisible where the user can write to memory: no pending call ever reads such memory."""

from stoker._data.batch import Batch
from stoker._device.export import host_copy, mark_exported, wait_for_every_stream
from stoker._engine.dynamic.recording import Value, compute
from stoker._engine.dynamic.right_of_way import RIGHT_OF_WAY
from stoker._engine.dynamic.workers import Workers
from stoker._operators.tensor.join import copy_scattered

_COPIED_HERE_BELOW = 1 << 20  # bytes


def copy_of(value: Value, workers: Workers, written: bool = True) -> Value:
    """A private, contiguous copy. `written` says that any stream may have writes queued for exposed memory."""
    batch = compute(value, workers)
    if batch.gpu is None and int(batch.sample_bytes.sum()) < _COPIED_HERE_BELOW:
        return Value(host_copy(batch), value.count, value.gpu)
    if batch.gpu is not None and written and value.exposed:
        wait_for_every_stream(batch.gpu)
    copy = workers.run(batch.gpu, lambda lane: copy_scattered(lane, batch, batch.gpu is not None))
    return Value(copy, value.count, value.gpu)


def expose(value: Value, workers: Workers) -> Batch:
    """Gives the batch to code that may write to it. Calls that have yet to read it are first given a copy."""
    batch = compute(value, workers)
    with RIGHT_OF_WAY:  # so that no call is reading it meanwhile
        copies: dict[Value, Value] = {}
        for memory in value.memories:
            for reader in memory.drain():
                for place, operand in enumerate(reader.operands):
                    if memory in operand.memories:
                        if operand not in copies:
                            copies[operand] = copy_of(operand, workers)
                        reader.operands[place] = copies[operand]
            memory.exposed = True
    mark_exported(batch)
    return batch
