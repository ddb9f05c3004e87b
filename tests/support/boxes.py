"""Boxes for tests, and comparing what two libraries draw."""

import numpy as np
import pytest
from support.pipelines import run, run_dali


def random_boxes(counts, ndim=2, seed=0):
    """For each count: that many boxes, as two corners, and their labels."""
    rng = np.random.default_rng(seed)
    boxes = [np.sort(rng.random((count, 2, ndim), np.float32), axis=1).reshape(count, 2 * ndim) for count in counts]
    return boxes, [rng.integers(1, 80, count, np.int32) for count in counts]


def to_sizes(boxes):
    return [np.hstack([box[:, :2], box[:, 2:] - box[:, :2]]) for box in boxes]


def draw(graph, *samples, count=2000, runner=run):
    """Each output's samples, for `count` copies of one input."""
    return [data.samples for data in runner(graph, *([sample] * count for sample in samples), batch_size=count)]


def assert_same_distribution(graph, *samples, features, count=3000):
    """`features(*outputs of a sample)` gives some numbers, each of which must be distributed as in DALI."""
    pytest.importorskip("nvidia.dali")
    from scipy.stats import ks_2samp

    ours, theirs = (
        np.array([features(*sample) for sample in zip(*draw(graph, *samples, count=count, runner=runner), strict=True)])
        for runner in (run, run_dali)
    )
    for column, (a, b) in enumerate(zip(ours.T.round(4), theirs.T.round(4), strict=True)):
        assert ks_2samp(a, b, method="asymp").pvalue > 1e-4, f"feature {column}: means {a.mean()} and {b.mean()}"
