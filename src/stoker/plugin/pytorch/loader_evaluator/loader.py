"""The `LoaderEvaluator` class."""

import itertools
import json
import os
import time
from collections.abc import Iterator, Sized
from pathlib import Path
from typing import Any

from stoker._graph.arguments import Arg
from stoker.errors import InvalidValue


class LoaderEvaluator:
    """Wraps a loader. If a loop is faster with mode="replay" than with "log", loading is its bottleneck.

    Args:
        dataloader: A PyTorch DataLoader, a `stoker.Loader` or any other iterable of batches.
        mode: "log" passes the batches on. "replay" reads the first few now, and repeats them for an epoch's length.
        num_cached_batches: How many "replay" keeps.
        metrics_file: Where `save_metrics` writes by default.
    """

    def __init__(
        self,
        dataloader: Any,
        mode: str = "log",
        num_cached_batches: int = 20,
        metrics_file: str | os.PathLike[str] | None = None,
    ) -> None:
        self.dataloader, self.metrics_file = dataloader, metrics_file
        self.mode = Arg(str, None, "", choices=("log", "replay"), name="mode").convert(mode)
        self.num_cached_batches = Arg(int, None, "", minimum=1, name="num_cached_batches").convert(num_cached_batches)
        self.cached_batches: list[Any] = []
        self.batch_times: list[float] = []
        self._elapsed = 0.0
        self._counted: int | None = None
        self.cache_ready = mode == "replay"
        if self.cache_ready:
            self._fill_cache()

    def __len__(self) -> int:
        return len(self.dataloader) if self._counted is None else self._counted

    def __iter__(self) -> Iterator[Any]:
        self.batch_times = []
        started = asked = time.perf_counter()
        replayed = self.cache_ready and itertools.islice(itertools.cycle(self.cached_batches), len(self))
        for batch in replayed or self.dataloader:
            arrived = time.perf_counter()
            self.batch_times.append(arrived - asked)
            self._elapsed = arrived - started
            yield batch
            asked = time.perf_counter()
        self._elapsed = time.perf_counter() - started

    def get_metrics(self) -> dict[str, Any]:
        """The latest loop's figures, in seconds, or {} before any. A batch's time is how long the loop waited."""
        if not (times := self.batch_times):
            return {}
        return {
            "mode": self.mode,
            "total_batches": len(times),
            "total_time": self._elapsed,
            "avg_batch_time": sum(times) / len(times),
            "min_batch_time": min(times),
            "max_batch_time": max(times),
            "batch_times": list(times),
            "cached_batches": len(self.cached_batches),
            "cache_ready": self.cache_ready,
        }

    def save_metrics(self, filename: str | os.PathLike[str] | None = None) -> None:
        """Writes `get_metrics()` as JSON."""
        if not (filename := filename or self.metrics_file):
            raise InvalidValue(
                "save_metrics has nowhere to write. Give it a filename, or the evaluator a metrics_file."
            )
        Path(filename).write_text(json.dumps(self.get_metrics(), indent=2))

    def print_summary(self) -> None:
        """Prints how much of the latest loop was spent waiting."""
        if not (times := self.batch_times):
            print(f"{self.mode}: no batches yet")
            return
        print(
            f"{self.mode}: {len(times)} batches in {self._elapsed:.2f} s, of which {sum(times):.2f} s was spent "
            f"waiting for them ({min(times) * 1000:.1f} to {max(times) * 1000:.1f} ms each)"
        )

    def _fill_cache(self) -> None:
        batches = iter(self.dataloader)
        self.cached_batches = list(itertools.islice(batches, self.num_cached_batches))
        if not _has_length(self.dataloader):
            self._counted = len(self.cached_batches) + sum(1 for _ in batches)


def _has_length(loader: Sized) -> bool:
    try:
        return len(loader) >= 0
    except TypeError:  # a DataLoader of an IterableDataset has __len__, which raises
        return False
