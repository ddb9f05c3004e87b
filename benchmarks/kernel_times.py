#!/usr/bin/env python3
"""Where the GPU's time goes in the training job, one batch at a time: kernel_times.py FOLDER_OF_JPEGS [BATCH_SIZE].

Needs a GPU, and torch for its profiler.
"""

import sys

import torch

from stoker import fn, pipeline_def, types

BATCHES = 40


@pipeline_def(device_id=0, seed=1, exec_async=False)
def train(root):
    files, _ = fn.readers.file(file_root=root, random_shuffle=True)
    images = fn.resize(fn.decoders.image_random_crop(files, device="mixed"), size=[224, 224])
    return fn.crop_mirror_normalize(images, mirror=fn.random.coin_flip(), mean=[120.0], std=[60.0], dtype=types.FLOAT16)


def main():
    torch.cuda.init()
    with train(sys.argv[1], batch_size=int(sys.argv[2]) if len(sys.argv) > 2 else 256) as pipe:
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
