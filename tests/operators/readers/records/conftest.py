import pytest

from stoker import _settings


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """Indices and expanded copies go in a folder of the test's own. Compiled kernels stay shared."""
    kernels, folder = _settings.cache_dir() / "kernels", tmp_path / "cache"
    folder.mkdir()
    if kernels.is_dir():
        (folder / "kernels").symlink_to(kernels)
    monkeypatch.setenv("STOKER_CACHE_DIR", str(folder))
    return folder
