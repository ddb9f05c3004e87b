import numpy as np
import pytest
from support.check import EXACT, check_operator
from support.records import RECORDIO_MAGIC, failures, outputs_of, read_all, recordio_record, write

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

SPLIT = b"1234" + RECORDIO_MAGIC * 2 + b"5678" + RECORDIO_MAGIC + b"9"
ROWS = [(b"abcde", 3.0), (SPLIT, [1.0, 2.5]), (b"x" * 999, [4.0]), (b"wxyz", -1.0)]
RECORDS = [recordio_record(*row) for row in ROWS]
SAMPLES = [(image, np.ravel(label).tolist()) for image, label in ROWS]
OFFSETS = np.cumsum([0, *map(len, RECORDS)]).tolist()


def write_index(path, offsets):
    return write(path, b"".join(b"%d\t%d\n" % pair for pair in enumerate(offsets)))


def test_against_dali(tmp_path):
    paths = [write(tmp_path / "a.rec", b"".join(RECORDS[:3])), write(tmp_path / "b.rec", RECORDS[3])]
    index = write_index(tmp_path / "all.idx", OFFSETS[3::-1])
    check_operator(lambda api: outputs_of(api, "mxnet", path=paths, index_path=index), batch_size=6, dali=EXACT)
    separate = [write_index(tmp_path / "a.idx", OFFSETS[:3]), write_index(tmp_path / "b.idx", [0])]
    for index_path in (None, index, separate):
        assert read_all("mxnet", path=paths, index_path=index_path) == SAMPLES


def test_an_index_may_list_some_records_but_no_others(tmp_path):
    path = write(tmp_path / "a.rec", b"".join(RECORDS))
    with pytest.warns(UserWarning, match="leaves out 2 of the 4"):
        assert read_all("mxnet", path=path, index_path=write_index(tmp_path / "i", OFFSETS[1:3])) == SAMPLES[1:3]
    with pytest.raises(ValueError, match=r"is stale.* offset 44 "):
        read_all("mxnet", path=path, index_path=write_index(tmp_path / "i", [0, 44]))


def test_bad_records_fail_alone(tmp_path):
    too_many_labels = RECORDS[0][:8] + b"\xff" * 4 + RECORDS[0][12:]
    path = write(tmp_path / "a.rec", b"".join([RECORDS[0], too_many_labels, RECORDS[1]]))
    assert failures("mxnet", 3, path=path) == {
        1: f"{path} at index 40: the record at offset 40 is not an image with its labels"
    }
    path = write(tmp_path / "b.rec", b"".join(RECORDS[:3])[:-100])
    with pytest.warns(UserWarning, match="cut short"):
        found = failures("mxnet", 3, path=path)
    assert list(found) == [2] and f"offset {OFFSETS[2]}" in found[2]
