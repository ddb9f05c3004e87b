"""What the programs share: each is run as `program.py IMAGE_FOLDER RESULT_FILE`, and records what it sees."""

import pickle
import sys
from pathlib import Path

import numpy as np

ROOT = Path(sys.argv[1])
FILES = sorted(map(str, ROOT.glob("*/*.jpg")))


def record(name, *values, resampled=False):
    """Takes arrays, tensors and numbers. Resampled pixels may differ by rounding; all else must be equal."""
    with open(sys.argv[2], "ab") as results:
        pickle.dump((name, [np.array(value) for value in values], resampled), results)
