"""A pipeline as a stage on a real, local Ray instance. tests/plugin/test_ray_stage.py has the stage's own cases."""

import numpy as np
import pytest
from support.image_files import save
from support.photos import photo

from stoker import fn, pipeline_def
from stoker.plugin.ray import PipelineStage, map_pipeline


@pipeline_def(batch_size=4)
def decode():
    images = fn.decoders.image(fn.external_source(name="bytes"))
    return images, fn.python_function(fn.resize(images, size=[8, 8]), function=lambda image: 255 - image)


def photos(ray, bad=(), count=30):
    rows = [{"id": i, "name": f"{i}.png", "bytes": b"?" if i in bad else save(photo(i), "PNG")} for i in range(count)]
    return ray.data.from_items(rows, override_num_blocks=5)


def check(rows, expected):
    assert sorted(row["id"] for row in rows) == expected
    for row in rows:
        assert row.keys() == {"id", "name", "image", "small"} and row["name"] == f"{row['id']}.png"
        assert row["small"].shape == (8, 8, 3)
        np.testing.assert_array_equal(row["image"], photo(row["id"]))


def test_actors_skip_bad_rows_and_whole_bad_blocks(ray_cluster):
    bad = {1, *range(6, 12), *range(12, 17), 29}
    pool = ray_cluster.data.ActorPoolStrategy(size=2)
    data = map_pipeline(photos(ray_cluster, bad), decode(on_error="skip"), ["image", "small"], compute=pool)
    check(data.take_all(), sorted(set(range(30)) - bad))


def test_a_stage_runs_as_tasks_with_any_batch_size(ray_cluster):
    data = photos(ray_cluster).map_batches(PipelineStage(decode(), ["image", "small"]), batch_size=7)
    check(data.take_all(), list(range(30)))


def test_list_and_tensor_columns_through_two_stages(ray_cluster):
    double = pipeline_def(lambda: fn.external_source(name="x") * 2, batch_size=3)
    data = ray_cluster.data.from_items([{"id": i, "x": [1] * (i % 4 + 1)} for i in range(10)], override_num_blocks=2)
    data = data.map_batches(PipelineStage(double(), ["x"])).map_batches(PipelineStage(double().serialize(), ["y"]))
    assert {row["id"]: list(row["y"]) for row in data.take_all()} == {i: [4] * (i % 4 + 1) for i in range(10)}


def test_a_bad_row_fails_the_job_by_default(ray_cluster):
    with pytest.raises(Exception, match="cannot decode"):
        photos(ray_cluster, bad={3}, count=5).map_batches(PipelineStage(decode(), ["image", "small"])).take_all()


def test_a_worker_uses_the_cores_that_it_was_given(ray_cluster):
    stage = PipelineStage(decode(), ["image", "small"])

    @ray_cluster.remote(num_cpus=3)
    def threads(data):
        stage({"bytes": [data]})
        return stage._pipeline.num_threads

    assert ray_cluster.get(threads.remote(save(photo(0), "PNG"))) == 3
