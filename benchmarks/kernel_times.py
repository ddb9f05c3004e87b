#!/usr/bin/env python3
"""Where the GPU's time goes in the training job, one batch at a time: kernel_times.py FOLDER_OF_JPEGS [BATCH_SIZE].

Needs a GPU, and torch for its profiler.
"""

import sys

import jobs
import torch

BATCHES = 40


def main():
    torch.cuda.init()
    batch_size = int(sys.argv[2]) if len(sys.argv) > 2 else 256
    reader = {"file_root": sys.argv[1]}
    with jobs.pipeline("stoker", "train", "gpu", reader, batch_size=batch_size, exec_async=False) as pipe:
        for _ in range(5):
            pipe.run()
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
            for _ in range(BATCHES):
                pipe.run()
        print(pipe.stats()["counters"])
    for event in sorted(profile.key_averages(), key=lambda event: -event.device_time_total):
        if event.device_time_total:
            print(f"{event.device_time_total / BATCHES:9.1f} us a batch  {event.key}")


if __name__ == "__main__":
    main()
