"""Measures random 16-frame clips from 720p videos that it generates, on stoker and, if it is installed, on DALI.

    python benchmarks/video.py --device cpu --codecs h264,vp9

DALI's CPU reader does not decode H.264, so VP9 is where the two can be compared without a GPU. Each run has a process
of its own.
"""

import argparse
import importlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import av
import numpy as np
from harness import PIPELINE_ROUND, installed_libraries, names_from, positive

HEIGHT, WIDTH, RATE, CLIP = 720, 1280, 30, 16
GOP, GOPS, FILES = 60, 5, 32  # each video lasts ten seconds, with a key frame every two
ENCODERS = {
    "h264": ("libx264", {"preset": "veryfast"}),
    "vp9": ("libvpx-vp9", {"deadline": "realtime", "cpu-used": "8", "row-mt": "1"}),
}


def generate(folder: Path, codec: str) -> None:
    """A camera that pans over detail of several sizes, with grain, at 3 Mbit/s. One GOP is encoded and repeated."""
    rng = np.random.default_rng(0)
    scene = np.zeros((HEIGHT + GOP, WIDTH + 3 * GOP, 3), np.uint8)
    for cell, strength in ((96, 150), (16, 70), (3, 20)):
        noise = rng.integers(0, strength, (scene.shape[0] // cell, scene.shape[1] // cell, 3), np.uint8)
        layer = av.VideoFrame.from_ndarray(noise, format="rgb24")
        scene += layer.reformat(scene.shape[1], scene.shape[0]).to_ndarray()
    grain = rng.integers(0, 14, (HEIGHT // 2 + GOP, WIDTH // 2, 1), np.uint8).repeat(2, 0).repeat(2, 1).repeat(3, 2)
    with av.open(str(folder / "0.mp4"), "w") as container:
        stream = container.add_stream(ENCODERS[codec][0], RATE, {"g": str(GOP), **ENCODERS[codec][1]})
        stream.height, stream.width, stream.pix_fmt, stream.bit_rate = HEIGHT, WIDTH, "yuv420p", 3_000_000
        stream.thread_type = "AUTO"
        packets = []
        for i in range(GOP):
            view = scene[i : i + HEIGHT, 3 * i : 3 * i + WIDTH] + grain[rng.integers(2 * GOP) :][:HEIGHT]
            packets += stream.encode(av.VideoFrame.from_ndarray(view, format="rgb24"))
        packets += stream.encode()
        for start in range(0, GOP * GOPS, GOP):
            for packet in packets:
                copy = av.Packet(bytes(packet))
                copy.pts, copy.dts, copy.is_keyframe = packet.pts + start, packet.dts + start, packet.is_keyframe
                copy.stream, copy.time_base, copy.duration = stream, packet.time_base, 1
                container.mux(copy)
    for number in range(1, FILES):
        shutil.copy(folder / "0.mp4", folder / f"{number}.mp4")


def measure(options: argparse.Namespace) -> dict[str, object]:
    library = importlib.import_module(options.library)
    started = time.perf_counter()
    pipe = library.Pipeline(options.batch, options.threads, 0 if options.device == "gpu" else None, seed=1)
    with pipe:
        files = sorted(map(str, options.folder.glob("*.mp4")))
        reader = library.fn.experimental.readers.video
        pipe.set_outputs(
            reader(filenames=files, sequence_length=CLIP, step=1, random_shuffle=True, device=options.device)
        )
    pipe.run()
    first = time.perf_counter() - started
    for _ in range(4):  # uses up what was prefetched during start-up
        pipe.run()
    batches, start, cpu_start = 0, time.perf_counter(), time.process_time()
    # Batches come in bursts of three or four, so whole bursts are timed.
    while time.perf_counter() - start < options.seconds or batches % PIPELINE_ROUND[options.device]:
        (clips,) = pipe.run()
        batches += 1
    seconds, cpu_seconds, count = time.perf_counter() - start, time.process_time() - cpu_start, batches * options.batch
    assert list(map(tuple, clips.shape())) == [(CLIP, HEIGHT, WIDTH, 3)] * options.batch
    counters = pipe.stats()["counters"] if options.library == "stoker" else {}
    return {"rate": count / seconds, "cpu_ms": 1e3 * cpu_seconds / count, "first": first, "counters": counters}


def report(library: str, codec: str, folder: Path) -> None:
    command = [sys.executable, __file__, *sys.argv[1:], "--library", library, "--folder", str(folder)]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    if run.returncode:
        lines = run.stderr.strip().splitlines() or [f"exit status {run.returncode}"]
        print(f"{codec:5} {library:12} failed: {next((s for s in lines if 'not supported' in s), lines[-1])}")
        return
    result = json.loads(run.stdout.splitlines()[-1])
    print(
        f"{codec:5} {library:12} {result['rate']:8.1f} clips/s {result['cpu_ms']:8.1f} ms of CPU a clip "
        f"{result['first']:6.1f} s to the first batch",
        *(f"{name}={count}" for name, count in result["counters"].items()),
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", choices=("cpu", "gpu"), default="cpu")
    parser.add_argument("--seconds", type=positive(float), default=10)
    parser.add_argument("--codecs", type=names_from(list(ENCODERS)), default=["h264"])
    parser.add_argument("--batch", type=positive(int), default=8)
    parser.add_argument("--threads", type=positive(int), default=len(os.sched_getaffinity(0)))
    parser.add_argument("--library", help=argparse.SUPPRESS)
    parser.add_argument("--folder", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.library:
        print(json.dumps(measure(options)))
        return
    for codec in options.codecs:
        with tempfile.TemporaryDirectory() as folder:
            generate(Path(folder), codec)
            for library in installed_libraries():
                report(library, codec, Path(folder))


if __name__ == "__main__":
    main()
