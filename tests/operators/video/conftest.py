from types import SimpleNamespace

import pytest

from stoker import _settings


@pytest.fixture(autouse=True)
def own_index_cache(tmp_path, monkeypatch):
    """Only indices: kernels stay cached."""
    settings = SimpleNamespace(**vars(_settings) | {"cache_dir": lambda: tmp_path / "cache"})
    monkeypatch.setattr("stoker._storage.cache_folder._settings", settings)
    monkeypatch.setenv("SVT_LOG", "1")
