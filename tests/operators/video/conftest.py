import pytest


@pytest.fixture(autouse=True)
def own_index_cache(tmp_path, monkeypatch):
    """Only indices: kernels stay cached."""
    from types import SimpleNamespace

    monkeypatch.setattr(
        "stoker._storage.formats.cache._settings", SimpleNamespace(cache_dir=lambda: tmp_path / "cache")
    )
    monkeypatch.setenv("SVT_LOG", "1")
