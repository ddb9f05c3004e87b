"""Whole programs that import nvidia.dali give under `stoker run` what they give on DALI."""

import pickle
from pathlib import Path

import pytest
from support.check import DALI, HAS_DALI, ROUNDING, assert_close
from support.image_files import save
from support.photos import CLASSES, photo
from support.pipelines import Data
from support.programs import run_python

PROGRAMS = sorted(path for path in (Path(__file__).parent / "programs").glob("*.py") if path.stem != "recording")


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """Fifteen files, so that shards and last batches are uneven."""
    root = tmp_path_factory.mktemp("photos")
    for number in range(15):
        folder = root / CLASSES[number % 3]
        folder.mkdir(exist_ok=True)
        (folder / f"{number:02}.jpg").write_bytes(save(photo(number), "JPEG", quality=90, subsampling=0))
    return root


def records_of(result, *command):
    run_python(*command, result)
    records = []
    with result.open("rb") as file:
        while file.peek(1):
            records.append(pickle.load(file))
    return records


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.stem)
def test_a_program_gives_what_it_gives_on_dali(program, photos, tmp_path):
    ours = records_of(tmp_path / "ours", "-m", "stoker", "run", program, photos)
    assert len(ours) >= 3
    if not HAS_DALI:
        pytest.skip("it ran, but DALI is not installed to compare with")
    theirs = records_of(tmp_path / "theirs", program, photos)
    assert [name for name, *_ in ours] == [name for name, *_ in theirs]
    for number, ((name, found, resampled), (_, expected, _)) in enumerate(zip(ours, theirs, strict=True)):
        assert_close([Data(found)], [Data(expected)], DALI if resampled else ROUNDING, f"record {number} ({name})")
