"""Clips for action recognition: read, crop, flip and normalise, with the same window for every frame of a clip.

    python examples/video_clips.py [FOLDER] [--device gpu]

FOLDER has a folder of videos for each action. Without it, this makes videos of a square that rises or falls.
"""

import argparse
import tempfile
from pathlib import Path

import av
import numpy as np

from stoker import fn, pipeline_def, types

FRAMES, SIDE = 8, 112


@pipeline_def
def clip_pipeline(folder, device):
    clips, labels = fn.readers.video(
        file_root=folder, sequence_length=FRAMES, stride=2, step=4, random_shuffle=True, device=device, name="clips"
    )
    clips = fn.random_resized_crop(clips, size=SIDE, random_area=(0.7, 1.0))
    clips = fn.crop_mirror_normalize(
        clips,
        mirror=fn.random.coin_flip(),
        mean=[0.45 * 255],
        std=[0.225 * 255],
        dtype=types.FLOAT,
        output_layout="CFHW",  # as three-dimensional convolutions take them
    )
    return clips, labels


def generate(folder):
    """Two actions, "fall" and "rise", with three videos of each."""
    for action, tops in (("fall", range(24, 88, 2)), ("rise", range(88, 24, -2))):
        (folder / action).mkdir()
        for left in (50, 70, 90):
            with av.open(str(folder / action / f"{left}.mp4"), "w") as container:
                stream = container.add_stream("libx264", 25, {"preset": "veryfast"})
                stream.codec_context.height, stream.codec_context.width = 128, 160
                for top in tops:
                    picture = np.full((128, 160, 3), 40, np.uint8)
                    picture[top : top + 16, left : left + 16] = 250, 200, 60
                    container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
                container.mux(stream.encode())
    return folder


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--device", choices=("cpu", "gpu"), default="cpu")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.folder or generate(Path(scratch))
        with clip_pipeline(folder, options.device, batch_size=4, num_threads=4, on_error="replace") as pipe:
            print(f"{pipe.epoch_size('clips')} clips in an epoch")
            for step in range(3):
                clips, labels = (output.as_cpu().as_array() for output in pipe.run())
                print(f"step {step}: clips {clips.shape}, labels {labels.ravel().tolist()}")


if __name__ == "__main__":
    main()
