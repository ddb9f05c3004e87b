"""Runs the image classification job for a few seconds, and shows what it gave and how fast."""

import os
import tempfile
import time
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from stoker import Pipeline, _native, fn, pipeline_def, types
from stoker._display.contact_sheet import contact_sheet
from stoker._tools.demo.landscapes import write_landscapes
from stoker._tools.screening import Screening, screen
from stoker._tools.survey import list_folder
from stoker._tools.terminal import Sheet, Terminal, check_writable

MEAN, STD = [124, 116, 104], [58, 57, 57]
_BATCH_SIZE = 256
_PIXELS_PER_BATCH = 1 << 27  # keeps a folder of very large photographs within memory
_WARM_UP_BATCHES = 4  # all that are started at once, so that none is timed with a head start
_FEWEST_TIMED_BATCHES = 4
_SHEET_IMAGES = 24


@pipeline_def(seed=1)
def train(root: str, files: list[str], labels: list[int]) -> Any:
    jpegs, classes = fn.readers.file(file_root=root, files=files, labels=labels, random_shuffle=True)
    images = fn.decoders.image_random_crop(jpegs, device="mixed")
    images = fn.resize(images, size=[224, 224])
    mirror = fn.random.coin_flip()
    return fn.crop_mirror_normalize(images, mirror=mirror, dtype=types.FLOAT16, mean=MEAN, std=STD), classes


def demo(
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="DIR", help="Images, or class folders of them. By default, generated ones."),
    ] = None,
    output: Sheet = Path("stoker-demo.png"),
    seconds: Annotated[float, typer.Option(min=0, help="How long to measure for.")] = 3,
    max_files: Annotated[int, typer.Option(min=1, help="Use at most this many files, chosen at random.")] = 2048,
) -> None:
    """Decode, crop, resize, flip and normalise images for training; report the speed and write a contact sheet."""
    terminal = Terminal()
    with terminal.reporting_problems(), tempfile.TemporaryDirectory(prefix="stoker-demo-") as scratch:
        check_writable(output)
        if folder is None:
            write_landscapes(Path(scratch))
        elif not folder.is_dir():
            raise NotADirectoryError(f"{str(folder)!r} is not a folder. Name one that holds images, or none.")
        root = str(folder or scratch)
        labels, listed = _choose_files(root, max_files)
        found = _screen_files(terminal, root, list(labels))
        terminal.say("Images", _describe_files(root, found, listed, "generated" if folder is None else f"in {root}"))

        batch_size = int(np.clip(_PIXELS_PER_BATCH // found.mean_pixels, 1, _BATCH_SIZE))
        names = list(found.pixels)
        with train(root, names, [labels[name] for name in names], batch_size=batch_size) as pipe:
            terminal.say("Job", f"decode, random crop, resize to 224x224, flip, normalise; batches of {batch_size}")
            terminal.say("Device", f"{pipe.stats()['device']}, {pipe.num_threads} CPU thread(s)")
            if not _native.HAS_LIBJPEG:
                terminal.say("Note", "stoker was built without libjpeg-turbo's headers, so JPEG is slow.", "yellow")
            first_batch = pipe.run()[0]
            images, elapsed = _measure(terminal, pipe, seconds)
        speed = f"{images / elapsed:,.0f} images/s ({images:,} in {elapsed:.2f} s, after warming up; files cached)"
        terminal.say("Speed", speed, "green")
        output.write_bytes(contact_sheet(_undo_normalization(first_batch.as_array()[:_SHEET_IMAGES])))
        terminal.say("Sheet", output)


def _choose_files(root: str, max_files: int) -> tuple[dict[str, int], int]:
    """The labels of the chosen files by name, and how many files there were to choose from."""
    paths, labels = list_folder(root)
    chosen = np.sort(np.random.default_rng(0).permutation(len(paths))[:max_files])
    return {paths.name(index): int(labels[index]) for index in chosen}, len(paths)


def _screen_files(terminal: Terminal, root: str, names: list[str]) -> Screening:
    with terminal.progress() as progress:
        task = progress.add_task("Checking", total=len(names), note="")
        found = screen(root, names, lambda settled: progress.update(task, completed=settled))
    for name, cause in sorted(found.causes.items()):
        terminal.say("Skipped", f"{name}: {cause}", "yellow")
    if not found.pixels:
        raise ValueError(f"None of the {len(names)} file(s) tried in {root!r} is a readable image.")
    return found


def _describe_files(root: str, found: Screening, listed: int, origin: str) -> str:
    used = len(found.pixels)
    kilobytes = np.mean([os.path.getsize(os.path.join(root, name)) for name in found.pixels]) / 1000
    count = f"{used:,}" if used == listed else f"{used:,} of {listed:,}"
    return f"{count} {origin}; on average {kilobytes:,.0f} KB and {found.mean_pixels / 1e6:.2f} megapixels"


def _measure(terminal: Terminal, pipe: Pipeline, seconds: float) -> tuple[int, float]:
    """How many images were delivered, and in how many seconds."""
    with terminal.progress() as progress:
        task = progress.add_task("Loading", total=seconds, note="warming up")
        for _ in range(_WARM_UP_BATCHES):
            pipe.run()
        images, elapsed, start = 0, 0.0, time.perf_counter()
        while elapsed < seconds or images < _FEWEST_TIMED_BATCHES * pipe.max_batch_size:
            images += len(pipe.run()[0])
            elapsed = time.perf_counter() - start
            progress.update(task, completed=elapsed, note=f"{images / elapsed:,.0f} images/s")
    return images, elapsed


def _undo_normalization(batch: np.ndarray) -> np.ndarray:
    return np.clip(np.rint(batch.transpose(0, 2, 3, 1) * STD + MEAN), 0, 255).astype(np.uint8)


def add_to(app: typer.Typer) -> None:
    app.command()(demo)
