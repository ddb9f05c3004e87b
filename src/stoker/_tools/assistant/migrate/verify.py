"""`--verify`: runs the old and the new program, each in a process of its own, and compares their first batches."""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

_ERROR_LINES = 4
Recorded = list[list[np.ndarray]]
"""One batch: the samples of each output."""


class VerificationError(RuntimeError):
    pass


@dataclass
class Script:
    """It runs as if it were the file at `path`, whatever is there."""

    path: Path
    arguments: Sequence[str]
    batches: int
    timeout: float

    def run(self, label: str, code: str) -> list[Recorded]:
        with tempfile.TemporaryDirectory(prefix="stoker-verify-") as scratch:
            folder = Path(scratch)
            job = [str(self.batches), os.path.abspath(self.path), *self.arguments]
            (folder / "code").write_text(code, "utf-8")
            with (folder / "log").open("wb") as log:
                command = [sys.executable, "-m", f"{__package__}.recorder", scratch, *job]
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
            return pickle.loads((folder / "batches").read_bytes()) if (folder / "batches").exists() else []


def verify(program: Script, old_code: str, new_code: str) -> str:
    """Says what was found equal, or raises VerificationError."""
    old = program.run("original", old_code)
    if not old:
        raise VerificationError("the original program took no batch from a pipeline. Put its arguments after --.")
    new = program.run("new", new_code)
    if len(new) != len(old):
        raise VerificationError(f"the original program took {len(old)} batches, and the new one {len(new)}.")
    again: list[Recorded] = []
    exact = loose = 0
    for number, (before, after) in enumerate(zip(old, new, strict=True)):
        if len(before) != len(after):
            raise VerificationError(f"batch {number} had {len(before)} outputs, and has {len(after)}.")
        for place, (expected, found) in enumerate(zip(before, after, strict=True)):
            where = f"output {place} of batch {number}"
            if len(expected) != len(found):
                raise VerificationError(f"{where} had {len(expected)} samples, and has {len(found)}.")
            if expected and expected[0].dtype != found[0].dtype:
                raise VerificationError(f"{where} was {expected[0].dtype}, and is {found[0].dtype}.")
            if _equal(expected, found):
                exact += 1
                continue
            again = again or program.run("original", old_code)  # its own Python may be random
            if number >= len(again) or _equal(expected, again[number][place]):
                raise VerificationError(f"{where} differs: {_difference(expected, found)}.")
            _compare_shapes(where, [each for batch in old for each in batch[place : place + 1]], expected, found)
            loose += 1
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
