"""Derives awkward data sets from a folder of ordinary images. Each has a few distinct files, repeated."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from PIL import Image

TWELVE_MEGAPIXELS = (4000, 3000)
_TILE = (500, 375)
_LINES_IN_A_BLOCK = 10_000


def _open(file: str) -> Image.Image:
    with Image.open(file) as image:
        return image.convert("RGB")


def _mosaic(sources: list[str]) -> Image.Image:
    """An enlarged image would be smooth, and so far cheaper to decode than a photograph is."""
    mosaic = Image.new("RGB", TWELVE_MEGAPIXELS)
    tiles = [_open(source).resize(_TILE) for source in sources[:8]]
    corners = [(x, y) for y in range(0, mosaic.height, _TILE[1]) for x in range(0, mosaic.width, _TILE[0])]
    for place, corner in enumerate(corners):
        mosaic.paste(tiles[place % len(tiles)], corner)
    return mosaic


_JPEG = {"format": "JPEG", "quality": 90}
# How many distinct files, how to make one from the sources, and how to store it.
_KINDS: dict[str, tuple[int, Callable[[list[str]], Image.Image], dict]] = {
    "12mp": (4, _mosaic, _JPEG),
    "64x64": (32, lambda sources: _open(sources[0]).resize((64, 64)), _JPEG),
    "progressive": (16, lambda sources: _open(sources[0]), {**_JPEG, "progressive": True}),
    "png": (16, lambda sources: _open(sources[0]), {"format": "PNG"}),
    "white": (1, lambda _: Image.new("RGB", _TILE, "white"), _JPEG),
    "white-12mp": (1, lambda _: Image.new("RGB", TWELVE_MEGAPIXELS, "white"), _JPEG),
}


def derive(kind: str, sources: list[str], folder: Path) -> list[str]:
    count, make, storage = _KINDS[kind]

    def write(number: int) -> str:
        path = folder / f"{kind}-{number}.{storage['format'].lower()}"
        if not path.exists():
            first = number * len(sources) // count
            make(sources[first:] + sources[:first]).save(path, **storage)
        return str(path)

    with ThreadPoolExecutor() as pool:
        return list(pool.map(write, range(count)))


def one_in_ten(odd: list[str], ordinary: list[str]) -> list[str]:
    count = 10 * max(len(odd), len(ordinary) // 10)
    return [ordinary[n % len(ordinary)] if n % 10 else odd[n // 10 % len(odd)] for n in range(count)]


def write_file_list(sources: list[str], lines: int, folder: Path) -> Path:
    """Its names are as long as ImageNet's, wherever the sources are."""
    (folder / "n01440764").mkdir()
    names = [f"n01440764/n01440764_{number:05}.JPEG" for number in range(len(sources))]
    for name, source in zip(names, sources, strict=True):
        (folder / name).symlink_to(source)
    block = [f"{names[number % len(names)]} {number % 1000}\n" for number in range(_LINES_IN_A_BLOCK)]
    path = folder / "list.txt"
    with path.open("w") as file:
        file.writelines(["".join(block)] * (lines // len(block)) + block[: lines % len(block)])
    return path
