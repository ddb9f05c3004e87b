import numpy as np
import pytest
from support.photos import write_photos


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    return write_photos(tmp_path_factory.mktemp("dynamic") / "photos")


@pytest.fixture(scope="session")
def files(photos):
    """Ten paths. A reader that is given them labels each with its place."""
    return sorted(map(str, photos.rglob("*.jpg")))[:10]


@pytest.fixture
def pixels():
    return (np.arange(6 * 8 * 3) * 7 % 251).astype(np.uint8).reshape(6, 8, 3)
