"""The stubs and the operator reference: they are up to date, and a type checker makes use of them."""

import re
from pathlib import Path

import pytest
from support.programs import run_python

ROOT = Path(__file__).parents[2]

RIGHT = """
from pathlib import Path
import numpy as np
import stoker.dynamic as ndd
from stoker import fn, types
from stoker.fn.random import coin_flip

files, labels = fn.readers.file(file_root=Path("photos"), random_shuffle=True, name="reader")
images = fn.decoders.image_random_crop(files, device="mixed", random_area=[0.1, 1], output_type=types.RGB)
images = fn.resize(images.gpu(), size=np.array([224, 224]), interp_type=types.INTERP_CUBIC)
images = fn.crop_mirror_normalize(images * 2, mirror=coin_flip(), mean=128, dtype=types.FLOAT16, crop=None)
images = fn.rotate(fn.cat(images, images, axis=0), angle=types.Constant(3.0))
fn.external_source(lambda: [np.zeros(3)], batch=True, layout="C")
fn.experimental.decoders.image(fn.my_operator(fn.readers.my_reader(anything=1), fn.mine.too()))
for jpegs, _ in ndd.readers.File(file_root="photos", seed=1).next_epoch(batch_size=4):
    angle = ndd.random.uniform(range=(-5, 5), batch_size=4, rng=ndd.random.RNG(1))
    ndd.cast(ndd.rotate(ndd.decoders.image(jpegs, device="gpu"), angle=angle), dtype=ndd.float32)
    ndd.my_operator(ndd.resize(jpegs, size=ndd.tensor([2, 2])), ndd.random.mine())
"""
WRONG = {
    "fn.resize(images, resize_xx=3)": 'Unexpected keyword argument "resize_xx"',
    "fn.resize(images, size='large')": 'Argument "size"',
    "fn.resize()": "Too few arguments",
    "fn.rotate(images)": 'Missing named argument "angle"',
    "fn.readers.file(shard_id=images)": 'Argument "shard_id"',
    "fn.experimental.decoders.image(files, output_type='rgb')": 'Argument "output_type"',
    "fn.flip(images).gpuu()": 'has no attribute "gpuu"',
    "fn.external_source(batched=True)": 'Unexpected keyword argument "batched"',
    "ndd.flip(jpegs, horizontal='yes')": 'Argument "horizontal"',
    "ndd.random.uniform(seed=1)": 'Unexpected keyword argument "seed"',
    "ndd.readers.File(file_root=3)": 'Argument "file_root"',
    "ndd.readers.File().next_epoch(batch=3)": 'Unexpected keyword argument "batch"',
}


def test_the_generated_files_are_up_to_date():
    run_python(ROOT / "scripts/generate", "--check")


def test_mypy_passes_a_right_program_and_finds_each_mistake(tmp_path):
    api = pytest.importorskip("mypy.api")
    program = tmp_path / "program.py"
    program.write_text(RIGHT + "\n".join(WRONG))
    options = ["--config-file", ROOT / "pyproject.toml", "--cache-dir", tmp_path, "--follow-imports=silent"]
    report, _, _ = api.run([*map(str, options), str(program), str(ROOT / "src/stoker/__init__.py")])
    errors = {int(line): text for line, text in re.findall(r"program\.py:(\d+): error: (.*)", report)}
    expected = dict(enumerate(WRONG.values(), RIGHT.count("\n") + 1))
    assert errors.keys() == expected.keys(), report
    assert [text for line, text in expected.items() if text not in errors[line]] == []
