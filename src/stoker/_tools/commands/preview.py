"""`stoker preview`: a picture of what a pipeline gives."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from stoker._data.batch import batch_of
from stoker._display.contact_sheet import contact_sheet
from stoker._display.notebook import describe
from stoker._display.samples import Tiles
from stoker._tools.target import Arguments, BatchSize, DeviceId, Seed, Target, Threads, open_pipeline
from stoker._tools.terminal import Sheet, Terminal, check_writable
from stoker.pipeline._pipeline import core_of


class BoxFormat(StrEnum):
    LTRB = "ltrb"
    XYWH = "xywh"


def preview(
    target: Target,
    arguments: Arguments = None,
    output: Sheet = Path("stoker-preview.png"),
    samples: Annotated[int, typer.Option(min=1, max=1024, help="Draw at most this many of the first batch.")] = 24,
    boxes: Annotated[BoxFormat | None, typer.Option(help="By default, told from their operator or values.")] = None,
    batch_size: BatchSize = None,
    num_threads: Threads = None,
    device_id: DeviceId = None,
    seed: Seed = None,
) -> None:
    """Draw a pipeline's samples on a contact sheet, with normalisation undone, and boxes and masks on top."""
    terminal = Terminal()
    with terminal.reporting_problems():
        check_writable(output)
        with open_pipeline(target, arguments, batch_size, num_threads, device_id, seed) as pipe:
            try:
                batches = [batch_of(result) for result in pipe.run()]
            except StopIteration:
                raise ValueError("The pipeline's source ended before its first batch.") from None
            edges = (core_of(pipe).has_graph and core_of(pipe).outputs) or ()
        tiles = Tiles(batches, samples, edges, boxes)
        for number, batch in enumerate(batches):
            terminal.say(f"Output {number}", f"{describe(batch)}: {tiles.notes.get(number, 'not drawn')}")
        if not tiles.images:
            raise ValueError(
                "No output is an image, a video, a volume or a sound. Decode the files, or give the samples a layout "
                "such as HWC."
            )
        output.write_bytes(contact_sheet(tiles.images))
        terminal.say("Sheet", output, "green")


def add_to(app: typer.Typer) -> None:
    app.command()(preview)
