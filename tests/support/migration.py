"""Migrating programs and running them in this process."""

import contextlib
import io
import textwrap
import warnings

import libcst as cst
import pytest
from support.emulator import EmulatedGpu
from support.photos import write_photos

import stoker.dynamic as ndd
from stoker._device import driver
from stoker._tools.assistant.migrate.dynamic import to_dynamic
from stoker._tools.assistant.migrate.renaming import to_stoker


@pytest.fixture(scope="module")
def with_photos(tmp_path_factory):
    """Works in a folder whose photos/ has 13 files, so that shards and last batches are uneven."""
    folder = tmp_path_factory.mktemp("migration")
    photos = write_photos(folder / "photos", per_class=5)
    for name in ("cats/4.jpg", "dogs/4.jpg"):
        (photos / name).unlink()
    with contextlib.chdir(folder), pytest.MonkeyPatch.context() as patch:
        if isinstance(driver.get_gpu(0), EmulatedGpu):  # PyTorch cannot take its memory
            patch.setattr(driver, "why_no_gpu", lambda: "there is none in this test")
        yield folder
    ndd.set_num_threads(None)


def migrated(code, to=to_dynamic):
    return to(cst.parse_module(textwrap.dedent(code)))


def converted(code):
    migration = migrated(code)
    assert not migration.left, migration.left
    assert migration.done
    return migration.code


def printed(code):
    """What it prints, on stoker whichever library it imports."""
    code = migrated(code, to_stoker).code if "nvidia" in code else textwrap.dedent(code)
    with contextlib.redirect_stdout(io.StringIO()) as output, warnings.catch_warnings(action="ignore"):
        exec(compile(code, _saved(code), "exec"), {"__name__": "__main__"})
    return output.getvalue()


def _saved(code):
    """Conditionals read their function's source."""
    name = f"program_{abs(hash(code))}.py"
    with open(name, "w") as file:
        file.write(code)
    return name
