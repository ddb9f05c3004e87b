import pytest
from plugin.labelled import Library


@pytest.fixture
def ours(tmp_path):
    pytest.importorskip("torch")
    return Library("stoker", tmp_path)


@pytest.fixture
def dali(tmp_path):
    pytest.importorskip("torch")
    pytest.importorskip("nvidia.dali")
    return Library("nvidia.dali", tmp_path)
