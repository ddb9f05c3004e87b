"""Generated pictures of mountains over a lake, of about the size and weight of ImageNet's files."""

from pathlib import Path

import numpy as np

_SHAPES = ((375, 500), (333, 500), (500, 375))
_PER_CLASS = 12
_RANGES = 4
_GRAIN = 4.0  # a smooth picture would decode faster than a photograph does
# The top of the sky, its horizon, the sun or moon, and the nearest mountains.
_PALETTES = {
    "dawn": ((96, 120, 196), (255, 196, 170), (255, 246, 214), (54, 48, 98)),
    "noon": ((44, 124, 220), (196, 232, 250), (255, 255, 240), (20, 88, 62)),
    "dusk": ((84, 44, 124), (255, 146, 62), (255, 226, 140), (48, 20, 54)),
    "night": ((10, 18, 58), (62, 118, 160), (232, 240, 255), (8, 18, 40)),
}


def write_landscapes(root: Path) -> None:
    """Fills `root` with a class folder of JPEG files for each time of day."""
    import imagecodecs

    random = np.random.default_rng(0)
    for name, palette in _PALETTES.items():
        (root / name).mkdir()
        for number in range(_PER_CLASS):
            pixels = _paint(random, *_SHAPES[number % len(_SHAPES)], np.array(palette) + random.normal(0, 7, (4, 3)))
            encoded = imagecodecs.jpeg8_encode(pixels, 96, subsampling="444", optimize=True)
            (root / name / f"{number:02}.jpg").write_bytes(encoded)


def _paint(random: np.random.Generator, height: int, width: int, palette: np.ndarray) -> np.ndarray:
    zenith, horizon, sun, rock = palette.astype(np.float32)
    shore = int(height * random.uniform(0.62, 0.75))
    y, x = np.arange(shore, dtype=np.float32)[:, None], np.arange(width, dtype=np.float32)

    scene = _blend(zenith, horizon, np.minimum(1.4 * y / shore, 1) + 0 * x)
    distance = np.hypot(y - shore * random.uniform(0.2, 0.45), x - width * random.uniform(0.2, 0.8))
    scene = _blend(scene, sun, np.maximum(0.6 * np.exp(-distance / 70), random.uniform(16, 30) - distance))
    for number in range(_RANGES):
        nearness = (number + 1) / _RANGES
        depth = y - shore * (0.36 + 0.48 * nearness + _ridge(random, width) * (0.26 - 0.13 * nearness))
        mist = np.clip(depth / shore, 0, 0.3)
        scene = _blend(scene, _blend(rock, (horizon + zenith) / 2, 0.7 * (1 - nearness) + mist), depth)

    below = np.arange(height - shore)[:, None]
    ripples = (random.normal(0, 1, below.shape) * (1 + below / 30)).astype(int)
    reflection = scene[np.maximum(shore - 1 - 2 * below, 0), np.clip(np.arange(width) + ripples, 0, width - 1)]
    picture = np.concatenate([scene, 0.7 * reflection + 0.25 * zenith])
    return np.clip(picture + _GRAIN * random.standard_normal((height, width, 1), np.float32), 0, 255).astype(np.uint8)


def _ridge(random: np.random.Generator, width: int) -> np.ndarray:
    """A jagged line, mostly between -1 and 1."""
    x = np.linspace(0, 1, width)
    octaves = [np.interp(x, np.linspace(0, 1, n), random.uniform(-3, 3, n)) / n for n in (5, 9, 17, 37, 79)]
    return np.array(octaves, np.float32).sum(axis=0)


def _blend(under: np.ndarray, over: np.ndarray, cover: np.ndarray) -> np.ndarray:
    return under + (over - under) * np.clip(cover, 0, 1)[..., None]
