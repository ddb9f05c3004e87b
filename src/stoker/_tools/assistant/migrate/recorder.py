"""Runs a program until it has taken its first batches, and saves them. `verify` starts it as a process of its own."""

import json
import os
import random
import sys
import types
from pathlib import Path
from typing import Any

import numpy as np

from stoker import compat
from stoker._graph.graph import reachable
from stoker._operators.readers.reader import Reader
from stoker.pipeline import Pipeline
from stoker.plugin.base_iterator import _DaliBaseIterator


class Recorder:
    def __init__(self, folder: Path, wanted: int) -> None:
        self.folder, self.wanted, self.count = folder, wanted, 0

    def record(self, outputs: Any, pipes: Any = ()) -> None:
        if outputs and isinstance(outputs[0], dict):
            outputs = [tensor for part in outputs for tensor in part.values()]
        arrays = {f"{n} {i}": sample for n, output in enumerate(outputs) for i, sample in enumerate(_samples(output))}
        randomness = [_is_random(edge.node) for pipe in pipes for edge in pipe._pipeline_core.outputs]
        header = {"outputs": len(outputs), "random": randomness, "types": {k: v.dtype.name for k, v in arrays.items()}}
        plain = {key: value if value.dtype.kind != "V" else value.astype(np.float32) for key, value in arrays.items()}
        np.savez(self.folder / "partial.npz", header=json.dumps(header), **plain)  # type: ignore[arg-type]
        os.replace(self.folder / "partial.npz", self.folder / f"{self.count}.npz")
        self.count += 1
        if self.count >= self.wanted:
            os._exit(0)  # an exception could be caught, and the program would go on

    def watch_pipelines(self) -> None:
        run, step = Pipeline.run, _DaliBaseIterator.__next__

        def recorded_run(pipe: Pipeline, *arguments: Any, **named: Any) -> Any:
            self.record(outputs := run(pipe, *arguments, **named), [pipe])
            return outputs

        def recorded_step(iterator: _DaliBaseIterator) -> Any:
            self.record(batch := step(iterator), iterator._pipes)
            return batch

        for owner, name, function in ((Pipeline, "run", recorded_run), (_DaliBaseIterator, "__next__", recorded_step)):
            setattr(owner, name, function)

    def watch_functions(self, path: str, names: list[str]) -> None:
        """Takes what they yield or return, so that the code that is verified is the code that is written."""

        def inside(frame: types.FrameType, event: str, value: Any) -> Any:
            if event == "return" and value is not None:
                self.record(value)
            return inside

        def on_call(frame: types.FrameType, event: str, value: Any) -> Any:
            code = frame.f_code
            is_watched = code.co_filename == path and any(f".{code.co_qualname}".endswith(f".{n}") for n in names)
            return inside if is_watched else None

        if names:
            sys.settrace(on_call)


def _samples(output: Any) -> list[np.ndarray]:
    if hasattr(output, "as_cpu"):
        return [np.array(sample) for sample in output.as_cpu()]
    if hasattr(output, "detach"):
        output = (output.to_dense() if output.is_sparse else output).cpu()
        return list((output.float() if "bfloat" in str(output.dtype) else output).numpy())
    return [np.array(sample.cpu()) for sample in output]


def _is_random(output: Any) -> bool:
    """Whether its values follow from draws that differ between the modes. A reader's own seed does not."""
    for node in reachable([output]):
        operator = node.operator
        if isinstance(operator, Reader):
            if operator.seed < 0 and (operator.random_shuffle or operator.weights is not None or operator.sampler):
                return True
        elif operator.is_random:
            return True
    return False


def main() -> None:
    folder = Path(sys.argv[1])
    job = json.loads((folder / "job.json").read_text())
    compat.install()
    random.seed(0)
    np.random.seed(0)
    recorder = Recorder(folder, job["batches"])
    recorder.watch_pipelines()
    recorder.watch_functions(job["path"], job["producers"])
    sys.argv, sys.path[0] = [job["path"], *job["arguments"]], os.path.dirname(job["path"])
    program = types.ModuleType("__main__")
    program.__file__ = job["path"]
    sys.modules["__stoker_recorder__"], sys.modules["__main__"] = sys.modules["__main__"], program
    exec(compile(job["code"], job["path"], "exec"), vars(program))


if __name__ == "__main__":
    main()
