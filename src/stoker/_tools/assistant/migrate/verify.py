"""`--verify`: runs the old and the new program, each in a process of its own, and compares their first batches."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

_ERROR_LINES = 4


class VerificationError(RuntimeError):
    pass


class Recorded(NamedTuple):
    outputs: list[list[np.ndarray]]
    types: list[set[str]]
    random: list[bool]


@dataclass
class Program:
    """It runs as if it were the file at `path`, whatever is there."""

    path: Path
    arguments: Sequence[str]
    batches: int
    timeout: float

    def run(self, label: str, code: str, producers: Sequence[str] = ()) -> list[Recorded]:
        with tempfile.TemporaryDirectory(prefix="stoker-verify-") as scratch:
            folder = Path(scratch)
            job = {"path": os.path.abspath(self.path), "code": code, "arguments": list(self.arguments)}
            (folder / "job.json").write_text(json.dumps(job | {"batches": self.batches, "producers": list(producers)}))
            with (folder / "log").open("wb") as log:
                command = [sys.executable, "-m", f"{__package__}.recorder", scratch]
                process = subprocess.Popen(
                    command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=log, start_new_session=True
                )
            try:
                status = process.wait(self.timeout)
            except subprocess.TimeoutExpired:
                problem = f"the {label} program did not give {self.batches} batches in {self.timeout:g} s"
                raise VerificationError(f"{problem}. Raise --timeout, or lower --batches.") from None
            finally:
                with suppress(ProcessLookupError):  # its workers too
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
            if status:
                last = (folder / "log").read_text(errors="replace").splitlines()[-_ERROR_LINES:]
                raise VerificationError("\n".join([f"the {label} program failed with status {status}:", *last]))
            return [_load(folder / f"{n}.npz") for n in range(self.batches) if (folder / f"{n}.npz").exists()]


def _load(path: Path) -> Recorded:
    with np.load(path) as file:
        header = json.loads(str(file["header"]))
        keys = [[key for key in header["types"] if key.startswith(f"{n} ")] for n in range(header["outputs"])]
        types = [{header["types"][key] for key in each} for each in keys]
        return Recorded([[file[key] for key in each] for each in keys], types, header["random"] or [False] * len(keys))


def verify(program: Program, old_code: str, new_code: str, producers: Sequence[str]) -> str:
    """Says what was found equal, or raises VerificationError."""
    old = program.run("original", old_code)
    if not old:
        raise VerificationError("the original program took no batch from a pipeline. Put its arguments after --.")
    new = program.run("new", new_code, producers)
    if len(new) != len(old):
        raise VerificationError(f"the original program took {len(old)} batches, and the new one {len(new)}.")
    again: list[Recorded] = []
    exact = loose = 0
    for number, (before, after) in enumerate(zip(old, new, strict=True)):
        if len(before.outputs) != len(after.outputs):
            raise VerificationError(f"batch {number} had {len(before.outputs)} outputs, and has {len(after.outputs)}.")
        for place, (expected, found) in enumerate(zip(before.outputs, after.outputs, strict=True)):
            where = f"output {place} of batch {number}"
            if len(expected) != len(found):
                raise VerificationError(f"{where} had {len(expected)} samples, and has {len(found)}.")
            if before.types[place] != after.types[place]:
                raise VerificationError(f"{where} was {min(before.types[place])}, and is {min(after.types[place])}.")
            is_random = before.random[place]
            if not is_random and not _equal(expected, found):
                again = again or program.run("original", old_code)  # its own Python may be random
                if number >= len(again) or _equal(expected, again[number].outputs[place]):
                    raise VerificationError(f"{where} differs: {_difference(expected, found)}.")
                is_random = True
            if is_random:
                _compare_shapes(
                    where, [each for batch in old for each in batch.outputs[place : place + 1]], expected, found
                )
            exact, loose = exact + (not is_random), loose + is_random
    span = f"in the first {len(old)} batch{'es' * (len(old) > 1)}"
    if loose and not exact:
        return f"{span}, every output is random, so only shapes and types were compared. They agree."
    shapes = f"; {loose} are random, and agree in shape and type" * bool(loose)
    return f"{span}, {exact} outputs are equal{shapes}."


def _equal(first: list[np.ndarray], second: list[np.ndarray]) -> bool:
    pairs = zip(first, second, strict=False)
    return len(first) == len(second) and all(np.array_equal(a, b, equal_nan=a.dtype.kind == "f") for a, b in pairs)


def _difference(expected: list[np.ndarray], found: list[np.ndarray]) -> str:
    index, (old, new) = next(
        (i, p) for i, p in enumerate(zip(expected, found, strict=True)) if not _equal([p[0]], [p[1]])
    )
    if old.shape != new.shape:
        return f"sample {index} had the shape {old.shape}, and has {new.shape}"
    return f"sample {index} is off by up to {np.abs(old.astype(float) - new.astype(float)).max():g}"


def _compare_shapes(
    where: str, batches: list[list[np.ndarray]], expected: list[np.ndarray], found: list[np.ndarray]
) -> None:
    """A shape can be random too, so it is compared only if the original's never varies."""
    shapes = {sample.shape for batch in batches for sample in batch}
    for old, new in zip(expected, found, strict=True):
        if old.ndim != new.ndim or (len(shapes) == 1 and old.shape != new.shape):
            raise VerificationError(f"{where} had samples of shape {old.shape}, and has {new.shape}.")
