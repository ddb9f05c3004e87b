"""Stored states open as they are, or say which argument lists their data set as they knew it."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support.videos import numbered_frame, numbers_in, write_video

import stoker
from stoker import fn

STATES = Path(__file__).parents[2] / "fixtures/video-reader-states-v1.json"
# The reader; its files, with their numbers of frames; its other arguments; and those that the error must name.
CASES = {
    "unaffected videos": (fn.readers.video, {"a/1.mp4": 9, "b/2.avi": 6}, {}, ""),
    "short video": (fn.readers.video, {"a/1.mp4": 2, "b/2.mp4": 12}, {}, "pad_sequences=False"),
    "short video, chosen clips": (
        fn.readers.video,
        {"a/1.mp4": 2, "b/2.mp4": 12},
        {"indices": [3, 0, 2, 1]},
        "pad_sequences=False",
    ),
    "short video, experimental": (fn.experimental.readers.video, {"a/1.mp4": 2, "b/2.mp4": 12}, {}, 'pad_mode="none"'),
    "rarer suffix": (fn.readers.video, {"a/1.f4v": 6, "b/2.mp4": 12}, {}, "file_filters=['*.mp4']"),
    "flat folder": (fn.readers.video, {"1.mp4": 3, "2.mp4": 3, "b/3.mp4": 12}, {}, "dir_filters='*'"),
    "unaffected frames": (fn.readers.sequence, {"a/{:02}.png": 12, "b/{}.png": 4}, {}, ""),
    "short folder": (fn.readers.sequence, {"a/{}.png": 2, "b/{}.png": 8}, {}, "pad_sequences=False"),
    "order of frames": (fn.readers.sequence, {"a/{}.png": 12}, {}, "natural_order=False"),
    "both": (fn.readers.sequence, {"a/{}.png": 2, "b/{}.png": 12}, {}, "natural_order=False, pad_sequences=False"),
}


def write_files(root, files):
    for name, count in files.items():
        (root / name).parent.mkdir(exist_ok=True)
        if not name.endswith(".png"):
            write_video(root / name, count=count)
        for number in range(count * name.endswith(".png")):
            Image.fromarray(numbered_frame(number, 8, 16)).save(root / name.format(number))


def open_pipeline(reader, root, arguments, checkpoint=None):
    pipe = stoker.Pipeline(2, 1, None, seed=1, enable_checkpointing=True, checkpoint=checkpoint)
    with pipe:
        outputs = reader(file_root=root, sequence_length=3, random_shuffle=True, **arguments)
        pipe.set_outputs(outputs[0] if isinstance(outputs, list) else outputs)
    return pipe


def next_clips(pipe):
    return [numbers_in(np.array(clip)) for _ in range(3) for clip in pipe.run()[0]]


@pytest.mark.filterwarnings("ignore:.*too short for a clip")
@pytest.mark.parametrize("case", CASES)
def test_a_stored_state_resumes_exactly(tmp_path, case):
    (reader, files, arguments, remedy), stored = CASES[case], json.loads(STATES.read_text())[case]
    (root := tmp_path / "data").mkdir()
    write_files(root, files)
    if remedy:
        with pytest.raises((ValueError, RuntimeError), match=f"another data set.*pass {re.escape(remedy)} to resume"):
            open_pipeline(reader, root, arguments, stored["checkpoint"]).run()
    with open_pipeline(reader, root, arguments | eval(f"dict({remedy})"), stored["checkpoint"]) as pipe:
        assert next_clips(pipe) == stored["next"]
