import pytest


@pytest.fixture
def dali():
    return pytest.importorskip("nvidia.dali")
