from types import SimpleNamespace

import numpy as np
import pytest

from stoker import _storage
from stoker._device.lane import Lane
from stoker._device.resources import Resources
from stoker._graph.call import Call
from stoker._graph.node import CallSite
from stoker._operators.readers.contents import Contents
from stoker.errors import SampleError


@pytest.fixture
def call():
    resources = Resources(2, None)
    site = CallSite.here("fn.readers.test")
    yield Call(SimpleNamespace(site=site, locate=site.locate), Lane(resources), False, np.arange(2), 0, None, {})
    resources.close()


@pytest.fixture
def shards(tmp_path):
    data = [np.random.default_rng(i).bytes(300_000) for i in range(3)]
    for i, shard in enumerate(data):
        (tmp_path / f"{i}.bin").write_bytes(shard)
    return Contents(_storage.from_paths([f"{i}.bin" for i in range(3)], str(tmp_path))), data


@pytest.mark.parametrize("longest", [1, 40, 9000])
def test_ranges_may_touch_overlap_repeat_or_be_empty(call, shards, longest):
    contents, data = shards
    rng = np.random.default_rng(0)
    files, offsets, sizes = rng.integers(3, size=900), rng.integers(290_000, size=900), rng.integers(longest, size=900)
    files[:400], offsets[:400], sizes[:400] = 1, np.arange(400) * 7, 7
    batch = contents.read(call, files, str, offsets, sizes)
    assert [batch.sample(i).tobytes() for i in range(900)] == [
        data[file][offset : offset + size] for file, offset, size in zip(files, offsets, sizes, strict=True)
    ]
    assert not (batch.addresses % 64).any()


@pytest.mark.parametrize(("offset", "size"), [(299_999, 2), (300_001, 0), (5, 2**62), (-1, 4), (4, -1), (2**63 - 1, 9)])
def test_a_range_outside_its_file_names_both(call, shards, offset, size):
    with pytest.raises(SampleError, match=rf"2\.bin' ends at byte 300000, .* at offset {offset} ") as caught:
        shards[0].read(call, np.array([2, 2]), str, np.array([0, offset]), np.array([10, size]))
    assert [failure.sample for failure in caught.value.failures] == [1]
