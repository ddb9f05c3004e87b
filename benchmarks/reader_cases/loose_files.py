"""One file for each image: what the other formats are measured against."""

from pathlib import Path
from typing import Any


def write_files(folder: Path, images: list[bytes], labels: list[int]) -> dict[str, Any]:
    for label in set(labels):
        (folder / f"{label:05}").mkdir()
    for number, (image, label) in enumerate(zip(images, labels, strict=True)):
        (folder / f"{label:05}" / f"{number:08}.jpg").write_bytes(image)
    return {"reader": "readers.file", "arguments": {"file_root": str(folder)}, "train": True}


CASES = {"file": write_files}
