"""Pruning, merging and fusion happen, can be switched off, and change no value."""

import numpy as np
import pytest
from support.check import assert_close
from support.photos import photo, train, write_photos
from support.pipelines import Data, collect, environment, feed

from stoker import fn, pipeline_def, types

IMAGES = Data([photo(number) for number in range(3)], "HWC")


def run_with(graph, **variables):
    with environment(**variables), pipeline_def(graph)(batch_size=3, num_threads=2, seed=5) as pipe:
        return collect(pipe.run()), pipe.stats()


def rewritten(graph):
    """The statistics with every rule on, once the values are known to be those with none."""
    outputs, stats = run_with(graph)
    assert_close(outputs, run_with(graph, DALI_OPTIMIZE_GRAPH=0)[0], what="rewritten against as written")
    return stats


def with_unused_operators():
    fn.random.normal()
    images = feed(IMAGES)
    fn.resize(images, size=[4, 4])
    return fn.flip(images), fn.random.uniform()


def with_duplicates():
    images = feed(IMAGES)
    return [fn.flip(fn.resize(images, size=[8, 8])) for _ in range(2)]


def test_unused_operators_are_pruned_without_moving_the_other_random_streams():
    assert rewritten(with_unused_operators)["operators"] == ["feed", "fn.flip", "fn.random.uniform"]


def test_pruning_switches_off():
    assert len(run_with(with_unused_operators, DALI_OPTIMIZE_GRAPH=0)[1]["operators"]) == 5


def test_a_preserved_operator_is_kept_with_its_inputs():
    def graph():
        fn.flip(feed(IMAGES), preserve=True)
        return fn.random.uniform()

    assert rewritten(graph)["operators"] == ["feed", "fn.flip", "fn.random.uniform"]


def test_an_unused_reader_is_never_opened(tmp_path):
    def graph():
        fn.readers.file(file_root=tmp_path / "missing")
        return feed(IMAGES)

    assert run_with(graph)[1]["operators"] == ["feed"]


def test_equal_chains_are_computed_once():
    assert rewritten(with_duplicates)["operators"] == ["feed", "fn.resize", "fn.flip"]


@pytest.mark.parametrize("switch", ["DALI_ENABLE_CSE", "DALI_OPTIMIZE_GRAPH"])
def test_merging_switches_off(switch):
    stats = run_with(with_duplicates, **{switch: 0})[1]
    assert stats["operators"] == ["feed", *["fn.resize", "fn.flip"] * 2]
    assert len(stats["fused"]) == (2 if switch == "DALI_ENABLE_CSE" else 0)


def test_merged_outputs_do_not_share_memory():
    with pipeline_def(with_duplicates)(batch_size=3) as pipe:
        first, second = (output.as_array() for output in pipe.run())
    np.testing.assert_array_equal(first, second)
    assert not np.shares_memory(first, second)


def test_operators_that_differ_in_an_argument_are_not_merged():
    def graph():
        images = feed(IMAGES)
        mirrors = [0, 1, fn.random.coin_flip(), fn.random.coin_flip()]
        return [fn.flip(images, horizontal=mirror) for mirror in mirrors]

    assert rewritten(graph)["operators"].count("fn.flip") == 4


@pytest.mark.parametrize(("seed", "operators"), [(None, 2), (3, 1)])
def test_random_operators_are_merged_only_if_they_share_a_seed(seed, operators):
    def graph():
        return fn.random.uniform(seed=seed), fn.random.uniform(seed=seed)

    assert len(rewritten(graph)["operators"]) == operators
    first, second = run_with(graph)[0]
    assert (first.samples == second.samples) == (seed is not None)


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_the_main_job_is_one_pass_unless_rewrites_are_off(tmp_path, device):
    write_photos(tmp_path)
    with train(tmp_path, device) as pipe:
        assert pipe.stats()["fused"] == [["fn.decoders.image_random_crop", "fn.resize", "fn.crop_mirror_normalize"]]
    with environment(DALI_OPTIMIZE_GRAPH=0), train(tmp_path, device) as pipe:
        assert pipe.stats()["fused"] == []


def test_a_fused_pass_does_not_store_the_image_between(tmp_path):
    def graph():
        return fn.crop(fn.resize(feed(IMAGES), size=[1500, 1500]), crop=[8, 8])

    between = 3 * 1500 * 1500 * 3
    assert run_with(graph)[1]["memory"]["host"] < between <= run_with(graph, DALI_OPTIMIZE_GRAPH=0)[1]["memory"]["host"]


def test_the_job_spelled_step_by_step_is_fused_too(tmp_path):
    write_photos(tmp_path)

    def graph():
        images = fn.crop(fn.decoders.image(fn.readers.file(file_root=tmp_path)[0]), crop=[30, 30])
        images = fn.flip(fn.resize(images, size=[16, 16]), horizontal=fn.random.coin_flip())
        return fn.cast(fn.crop_mirror_normalize(images, mean=128, std=64), dtype=types.FLOAT16)

    steps = ["decoders.image", "crop", "resize", "flip", "crop_mirror_normalize", "cast"]
    assert rewritten(graph)["fused"] == [[f"fn.{step}" for step in steps]]


def test_an_image_that_is_needed_twice_ends_a_pass():
    def graph():
        resized = fn.resize(fn.crop(feed(IMAGES), crop=[30, 30]), size=[8, 8])
        return resized, fn.flip(resized)

    assert rewritten(graph)["fused"] == [["fn.crop", "fn.resize"]]
