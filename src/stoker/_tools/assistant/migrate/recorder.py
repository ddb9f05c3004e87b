"""Runs a program until it has taken its first batches, and saves them. `verify` starts it as a process of its own."""

import os
import pickle
import random
import sys
import types
from pathlib import Path
from typing import Any

import numpy as np

from stoker import compat
from stoker._engine import evaluate
from stoker._graph.call import Call
from stoker._graph.graph import derive_key
from stoker._operators.readers.reader import Reader
from stoker.dynamic._adapter import StepCore
from stoker.pipeline._core import Core
from stoker.tensors._lists import wrap_batch


def record_batches(path: Path, wanted: int) -> None:
    """Takes each batch on its way out of a pipeline, whichever method or iterator asked for it."""
    batches = []

    def recording(outputs_of: Any) -> Any:
        def recorded(core: Core, iteration: Any) -> Any:
            outputs = outputs_of(core, iteration)
            batches.append([[np.array(sample) for sample in wrap_batch(output).as_cpu()] for output in outputs])
            path.write_bytes(pickle.dumps(batches))
            if len(batches) >= wanted:
                os._exit(0)  # an exception could be caught, and the program would go on
            return outputs

        return recorded

    for owner in (Core, StepCore):
        owner.outputs_of = recording(owner.outputs_of)  # type: ignore[method-assign]


def fix_draws() -> None:
    """The modes number their draws differently, so here an operator gives every sample the same one."""
    execute, make_reader = evaluate.execute, Reader.__init__

    def with_fixed_draw(call: Call, *others: Any) -> Any:
        operator = call.node.operator
        if operator.is_random and not isinstance(operator, Reader):
            call.key, call.positions = derive_key(operator.operator_name), np.zeros_like(call.positions)
        return execute(call, *others)

    def with_fixed_seed(reader: Reader, constants: Any, *others: Any) -> None:
        make_reader(reader, {**constants, "seed": 0}, *others)

    evaluate.execute, Reader.__init__ = with_fixed_draw, with_fixed_seed  # type: ignore[assignment, method-assign]
    random.seed(0)
    np.random.seed(0)


def main() -> None:
    folder, wanted, path, *arguments = sys.argv[1:]
    compat.install()
    fix_draws()
    record_batches(Path(folder, "batches"), int(wanted))
    sys.argv, sys.path[0] = [path, *arguments], os.path.dirname(path)
    program = types.ModuleType("__main__")
    program.__file__ = path
    sys.modules["__stoker_recorder__"], sys.modules["__main__"] = sys.modules["__main__"], program
    exec(compile(Path(folder, "code").read_text("utf-8"), path, "exec"), vars(program))


if __name__ == "__main__":
    main()
