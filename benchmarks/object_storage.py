"""Times the train job from S3, with a delay added to each request, against the same job from the same files on disk.

The server runs on this machine, in a process of its own. Give --threads fewer than the cores, or it takes its CPU time
from the job. The cases are those of readers.py that hold images.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import harness
import readers
import slow_s3
from harness import Result


@contextmanager
def serving(folder: str, delay: float) -> Iterator[None]:
    command = [sys.executable, slow_s3.__file__, folder, str(delay)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        slow_s3.point_at(f"http://127.0.0.1:{int(server.stdout.readline())}")
        yield


def measure(options: Any, modules: dict[str, str]) -> Iterator[tuple[str, Result]]:
    listed = harness.list_images(options.folder)
    images = [Path(file).read_bytes() for file in listed["files"][: options.samples]]
    timing = {"batch": options.batch, "seconds": options.seconds, "device": options.device}
    for name in options.cases:
        with tempfile.TemporaryDirectory() as folder:
            case = readers.write_case(name, modules[name], Path(folder), images, listed["labels"][: len(images)])
            if not case.get("train"):
                yield name, {"skipped": case.get("skipped", "it holds no images")}
                continue
            local = harness.in_own_process(readers.time_training, options.threads, case=case, **timing)
            yield f"{name} disk", local
            in_bucket = json.loads(json.dumps(case).replace(folder, f"s3://{slow_s3.BUCKET}"))
            with serving(folder, options.delay):
                remote = harness.in_own_process(readers.time_training, options.threads, case=in_bucket, **timing)
            yield f"{name} S3", readers.with_ratios(remote, local)


def main() -> None:
    modules = readers.find_cases()
    parser = harness.common_parser(__doc__, seconds=5)
    parser.add_argument("--cases", type=harness.names_from(list(modules)), default=[readers.LOOSE_FILES])
    parser.add_argument("--delay", type=float, default=20, help="milliseconds added to each request")
    parser.add_argument("--samples", type=harness.positive(int), default=10_000, help="the most images to use")
    options = parser.parse_args()
    has_failed = False
    with tempfile.TemporaryDirectory() as cache:
        os.environ["STOKER_CACHE_DIR"] = cache
        for name, result in measure(options, modules):
            harness.print_result(name, result, options.json, readers.columns)
            has_failed |= "failed" in result
    sys.exit(has_failed)


if __name__ == "__main__":
    main()
