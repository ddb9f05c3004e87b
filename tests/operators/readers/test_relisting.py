"""States that the first release stored, of data sets that today's defaults list differently, and of others."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from support.records import outputs_of, tar_bytes

import stoker

FIXTURE = Path(__file__).parents[2] / "fixtures/listing-states-v1.json"
CLASSES = [f"{label}/{n}.wav" for label in "ab" for n in range(3)]
FLAT = [f"{n}.jpg" for n in range(8)]
SHARD = [f"{n}.{ext}" for n in range(5) for ext in ("jpg", "cls")]
CASE, METADATA, EMPTY = "case_sensitive_extensions", "skip_metadata", "missing_component_behavior"

# The reader, its files, its arguments, and those that it takes to resume.
CASES = {
    "classes": ("file", [*CLASSES, "preview.png"], {}, []),
    "flat": ("file", [*FLAT, "docs/a.txt"], {}, []),
    "own filters": ("file", [*CLASSES, "a/9.mp3"], {"file_filters": "*.wav"}, []),
    "suffixes": ("file", [*CLASSES, "a/9.MP3", "b/x.FLAC", "b/9.mp4"], {}, ["file_filters"]),
    "stray folder": ("file", [*FLAT, "x/1.jpg", "x/2.jpg"], {}, ["dir_filters"]),
    "stray folder of another format": ("file", [*FLAT, "x/1.heic"], {}, ["file_filters"]),
    "both": ("file", [*FLAT, "x/1.jpg", "x/2.jpg", "x/3.jxl"], {}, ["file_filters", "dir_filters"]),
    "unlabelled": ("file", [*CLASSES, "1.wav", "2.wav"], {}, ["dir_filters"]),
    "stray of another kind": ("file", [*(f"a/{n}.wav" for n in range(10)), "a/cover.jpg"], {}, ["file_filters"]),
    "covers of videos": ("file", ["a/1.mp4", "a/2.mp4", "b/3.mp4", "a/1.jpg", "b/3.jpg"], {}, ["file_filters"]),
    "mixture": ("file", [*CLASSES, "a/1.jpg", "b/1.jpg"], {}, []),
    "shard": ("webdataset", SHARD, {}, []),
    "any case asked for": ("webdataset", [*SHARD, "9.JPG", "9.cls"], {CASE: False}, []),
    "readme skipped": ("webdataset", ["README", *SHARD], {EMPTY: "skip"}, []),
    "case": ("webdataset", [*SHARD, "9.JPG", "9.cls"], {}, [CASE, EMPTY]),
    "case skipped": ("webdataset", [*SHARD, "9.JPG", "9.cls"], {EMPTY: "skip"}, [CASE]),
    "readme": ("webdataset", ["README.md", *SHARD, "__meta__/a.json"], {}, [METADATA, EMPTY]),
    "readme kept": ("webdataset", ["README", *SHARD], {EMPTY: "empty"}, [METADATA]),
}


def write_data_set(folder, reader, names):
    if reader == "webdataset":
        (folder / "a.tar").write_bytes(tar_bytes({name: name.encode() for name in names}))
        return {"paths": folder / "a.tar", "ext": ["jpg", "cls"]}
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(name)
    return {"file_root": folder}


def pipeline(reader, arguments, checkpoint=None):
    pipe = stoker.Pipeline(3, 1, None, seed=1, enable_checkpointing=True, checkpoint=checkpoint)
    with pipe:
        pipe.set_outputs(*outputs_of(stoker, reader, random_shuffle=True, **arguments))
    pipe.build()
    return pipe


def next_batches(pipe):
    return [[[np.array(sample).tobytes().hex() for sample in output] for output in pipe.run()] for _ in range(3)]


@pytest.mark.filterwarnings("ignore:Skipping")
@pytest.mark.parametrize("case", CASES)
def test_a_stored_state_resumes_or_names_the_arguments_that_let_it(tmp_path, case):
    reader, names, arguments, needed = CASES[case]
    stored = json.loads(FIXTURE.read_text())[case]
    arguments = arguments | write_data_set(tmp_path, reader, names)
    if needed:
        with pytest.raises(ValueError) as caught:
            pipeline(reader, arguments, stored["checkpoint"])
        named = eval(f"dict({re.search('pass (.*?) to re', str(caught.value))[1]})")
        assert list(named) == needed
        arguments |= named
    with pipeline(reader, arguments, stored["checkpoint"]) as pipe:
        assert next_batches(pipe) == stored["batches"]
