"""fn.io.file.read."""

import os
from pathlib import Path

import numpy as np
import pytest
from support.check import check_operator
from support.pipelines import run

from stoker.errors import InvalidType, InvalidValue, SampleError


def write(folder, sizes):
    paths = [folder / name for name in sizes]
    for path, size in zip(paths, sizes.values(), strict=True):
        path.write_bytes(np.random.default_rng(size).bytes(size))
    return list(map(os.fsencode, paths))


def contents(path):
    return np.frombuffer(Path(os.fsdecode(path.tobytes().rstrip(b"\0"))).read_bytes(), np.uint8)


def read(api, paths, **arguments):
    return api.fn.io.file.read(paths, **arguments)


@pytest.mark.parametrize("arguments", [{}, {"dont_use_mmap": True}], ids=str)
def test_files_of_many_sizes(tmp_path, arguments):
    paths = write(tmp_path, {"a": 1, "b c.bin": 4096, "é": 600_001})
    check_operator(lambda api, p: read(api, p, **arguments), paths, reference=contents, empty="no such file")


@pytest.mark.parametrize("direct", [False, True])
def test_empty_files_padded_paths_and_odd_names(tmp_path, direct):
    paths = write(tmp_path, {"empty": 0, "\udcff": 4097, "sector": 4096, "large": 1_000_003})
    paths[2] += b"\0\0\0"
    check_operator(
        lambda api, p: read(api, p, use_o_direct=direct), paths, reference=contents, dali=None, empty="no such file"
    )


def test_int8_paths(tmp_path):
    paths = [np.frombuffer(path, np.int8) for path in write(tmp_path, {"a": 1, "é": 5})]
    check_operator(read, paths, reference=contents, empty="no such file", on_host=True)


def test_a_missing_file_is_named(tmp_path):
    paths = [*write(tmp_path, {"a": 1}), os.fsencode(tmp_path / "gone.jpg")]
    with pytest.raises(SampleError, match=r"test_read.py:\d+\): cannot read .*gone.jpg \(sample 1\): there is no such"):
        run(read, paths)


def test_the_file_s_name_reaches_a_later_error(tmp_path):
    with pytest.raises(SampleError, match=r"cannot decode .*blank.jpg \(sample 0\): the file is empty"):
        run(lambda api, paths: api.fn.decoders.image(read(api, paths)), write(tmp_path, {"blank.jpg": 0}))


def test_what_is_not_a_path_is_refused():
    with pytest.raises(InvalidType, match="one-dimensional uint8"):
        run(read, [np.int32([1, 2])])
    with pytest.raises(InvalidValue, match="cannot contain a NUL"):
        run(read, [b"a\0b"])
