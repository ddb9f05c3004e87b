"""CPU time and peak memory to turn a COCO file into arrays: stoker's parser, on msgspec, beside pysimdjson.

The file is shaped like train2017's, at a tenth of its size. pysimdjson only fetches the numbers, and checks nothing.
Each trial has a process of its own.
"""

import argparse
import importlib.util
import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

IMAGES, ANNOTATIONS, CATEGORIES = 118_287, 860_001, 80


def write(path: Path, share: float) -> None:
    rng, count = np.random.default_rng(0), int(IMAGES * share)
    urls = {key: f"http://example.org/{key}/train2017/000000000000.jpg" for key in ("coco_url", "flickr_url")}
    images = [{"license": 1, "file_name": f"{i:012}.jpg", "height": 480, "width": 640, "id": i} for i in range(count)]
    with path.open("w") as file:
        file.write(f'{{"images": {json.dumps([image | urls for image in images])}, "annotations": [')
        for number in range(int(ANNOTATIONS * share)):
            outline = rng.uniform(0, 480, (rng.integers(4, 48), 2)).round(2)
            box = [*outline.min(axis=0), *np.ptp(outline, axis=0).round(2)]
            entry = {"segmentation": [outline.ravel().tolist()], "area": box[2] * box[3] / 2, "iscrowd": 0, "bbox": box}
            entry |= {"image_id": int(rng.integers(count)), "category_id": int(rng.integers(CATEGORIES)), "id": number}
            file.write("," * bool(number) + json.dumps(entry, separators=(",", ":")))
        file.write(f'], "categories": {json.dumps([{"id": i} for i in range(CATEGORIES)])}}}')


def with_stoker(text: bytes, polygons: bool) -> Any:
    from stoker._operators.readers.coco.parsing import parse

    return parse(text, polygons, False)


def with_simdjson(text: bytes, polygons: bool) -> Any:
    import simdjson

    file = simdjson.Parser().parse(text)
    images = [(image["id"], image["width"], image["height"], image["file_name"]) for image in file["images"]]
    rows, boxes, vertices, lengths = [], bytearray(), bytearray(), []
    for entry in file["annotations"]:
        rows += entry["image_id"], entry["category_id"], entry["iscrowd"]
        boxes += entry["bbox"].as_buffer(of_type="d")
        for part in entry["segmentation"] if polygons else ():
            vertices += part.as_buffer(of_type="d")
            lengths.append(len(part))
    return images, np.array(rows), np.array(lengths), [np.frombuffer(v).astype(np.float32) for v in (boxes, vertices)]


PARSERS = {"stoker": with_stoker, "simdjson": with_simdjson}


def peak_mib() -> float:
    """Linux's figure for this process alone. That of getrusage starts from the parent's."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def trial(name: str, path: str, polygons: bool) -> None:
    parse = PARSERS[name]
    parse(b'{"images": [], "annotations": []}', polygons)  # imports
    before = peak_mib()
    text, start = Path(path).read_bytes(), time.process_time()
    parse(text, polygons)
    print(time.process_time() - start, peak_mib() - before)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--share", type=float, default=0.1, help="of train2017's size")
    parser.add_argument("--trial", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.trial:
        return trial(*options.trial[:2], options.trial[2] == "polygons")
    with tempfile.TemporaryDirectory() as folder:
        write(path := Path(folder, "instances.json"), options.share)
        print(f"{path.stat().st_size / 2**20:.0f} MiB of JSON, which the peaks include")
        for job in ("boxes", "polygons"):
            for name in filter(importlib.util.find_spec, PARSERS):
                command = [sys.executable, __file__, "--trial", name, str(path), job]
                seconds, peak = min(list(map(float, subprocess.check_output(command).split())) for _ in range(3))
                print(f"{job:9}{name:9}{seconds:6.2f} s of CPU{peak:6.0f} MiB")
    return None


if __name__ == "__main__":
    main()
