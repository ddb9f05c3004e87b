"""What a notebook shows for batches and pipelines."""

import base64
import html

from stoker._data.batch import Batch
from stoker._data.dtypes import numpy_dtype
from stoker._display.contact_sheet import contact_sheet
from stoker._display.samples import Tiles
from stoker._graph.graph import Graph
from stoker._graph.node import Node
from stoker._text import printable

_SAMPLES = 12
_COLORS = {"cpu": "#cfe5ff", "mixed": "#f7ecb5", "gpu": "#c9f0c9"}
_BOX_HEIGHT, _ROW_HEIGHT, _GAP, _LETTER_WIDTH = 26, 54, 16, 7.3


def describe(batch: Batch) -> str:
    """Such as "8 x uint8 HWC (20-31, 40, 3) on the CPU"."""
    ranges = zip(batch.shapes.min(axis=0), batch.shapes.max(axis=0), strict=True) if len(batch) else ()
    shape = ", ".join(f"{low}" if low == high else f"{low}-{high}" for low, high in ranges)
    place = "the CPU" if batch.gpu is None else f"GPU {batch.gpu}"
    return " ".join(filter(None, (f"{len(batch)} x {numpy_dtype(batch.dtype)}", batch.layout, f"({shape}) on {place}")))


def batch_html(title: str, batch: Batch) -> str | None:
    """None if there is nothing to draw, which makes the notebook show the `repr`."""
    tiles = Tiles([batch], _SAMPLES) if len(batch) else None
    if not (tiles and tiles.images):
        return None
    png = base64.b64encode(contact_sheet(tiles.images)).decode()
    names = ", ".join(filter(None, map(batch.source, range(len(tiles.images)))))
    return (
        f"<div><code>{_text(title)}: {_text(describe(batch))}; {_text(tiles.notes[0])}</code><br>"
        f'<img src="data:image/png;base64,{png}" style="max-width:100%"><br><small>{_text(names)}</small></div>'
    )


def graph_svg(graph: Graph) -> str:
    """From top to bottom. A thick line joins operators that share a pass, and a dashed one carries an argument."""
    boxes: list[tuple[str, str]] = [(_label(node), _COLORS[node.device]) for node in graph.nodes]
    numbers = {node: number for number, node in enumerate(graph.nodes)}
    links: list[tuple[int, int, str]] = []
    for node, number in numbers.items():
        for place, edge in enumerate(map(graph.resolve, node.dependencies)):
            style = 'stroke-width="5"' if edge.node in graph.fused and not edge.output else ""
            links.append((numbers[edge.node], number, style if place < len(node.inputs) else 'stroke-dasharray="4"'))
    for index, edge in enumerate(graph.outputs):
        links.append((numbers[graph.resolve(edge).node], len(boxes), ""))
        boxes.append((f"output {index}", "#eeeeee"))

    rows = [0] * len(boxes)
    for source, target, _ in links:
        rows[target] = max(rows[target], rows[source] + 1)
    for number in reversed(range(len(numbers))):  # each stands just above its first user, to keep the lines short
        rows[number] = min((rows[target] - 1 for source, target, _ in links if source == number), default=rows[number])
    ends, centers, shapes = [float(_GAP)] * (max(rows) + 1), [], []
    for (label, color), row in zip(boxes, rows, strict=True):
        left, top, width = ends[row], _GAP + row * _ROW_HEIGHT, len(label) * _LETTER_WIDTH + _GAP
        ends[row] += width + _GAP
        centers.append((left + width / 2, top))
        shapes.append(
            f'<rect x="{left:.0f}" y="{top}" width="{width:.0f}" height="{_BOX_HEIGHT}" rx="5" fill="{color}"/>'
            f'<text x="{left + width / 2:.0f}" y="{top + 17}" text-anchor="middle">{_text(label)}</text>'
        )
    lines = [
        f'<path d="M{centers[source][0]:.0f} {centers[source][1] + _BOX_HEIGHT} '
        f'L{centers[target][0]:.0f} {centers[target][1]}" stroke="#888888" {style}/>'
        for source, target, style in links
    ]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{max(ends):.0f}" height="{len(ends) * _ROW_HEIGHT + 4}" '
        f'font-family="monospace" font-size="12">{"".join(lines + shapes)}</svg>'
    )


def _label(node: Node) -> str:
    return node.site.spelling + f" {node.name!r}" * (node.name is not None) + f" [{node.device}]"


def _text(text: str) -> str:
    """File names and operators' names are the user's, and never become markup."""
    return html.escape(printable(text))
