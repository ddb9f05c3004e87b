import os
from pathlib import Path

import numpy as np
import pytest

from stoker._storage import from_paths


def test_layout_is_what_native_code_opens(tmp_path):
    odd = os.fsdecode(b"\xff.jpg")
    table = from_paths(["a b.jpg", Path("/x/é.png"), odd], str(tmp_path))
    assert table.blob.dtype == np.uint8
    assert table.blob.tobytes() == b"a b.jpg\0/x/\xc3\xa9.png\0\xff.jpg\0"
    assert table.starts.dtype == np.int64
    assert table.starts.tolist() == [0, 8, 18]
    assert [table.path(i) for i in range(len(table))] == [f"{tmp_path}/a b.jpg", "/x/é.png", f"{tmp_path}/{odd}"]
    assert table.name(-1) == odd


def test_fingerprint_follows_names_and_order_but_not_root(tmp_path):
    assert from_paths(["a", "b"], None).fingerprint() == from_paths(["a", "b"], tmp_path).fingerprint()
    assert len({from_paths(names, None).fingerprint() for names in (["a", "b"], ["b", "a"], ["ab"])}) == 3


def test_one_path_is_not_split_into_letters():
    assert from_paths("cat.jpg", None).path(0) == "cat.jpg"


@pytest.mark.parametrize("bad", ["", "a\0b", None, 3])
def test_what_is_not_a_path_is_named(bad):
    with pytest.raises(ValueError, match=r"files\[1\]"):
        from_paths(["a", bad], None)


def test_no_paths():
    with pytest.raises(ValueError, match="files is empty"):
        from_paths([], None)
