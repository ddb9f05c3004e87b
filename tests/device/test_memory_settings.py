"""What each memory variable, `backend` function and `memory_limit` does to running pipelines."""

import gc
import os
from contextlib import nullcontext

import numpy as np
import pytest
from support.photos import train, write_photos
from support.pipelines import environment
from support.waiting import settle

import stoker
from stoker import Pipeline, _settings, backend, fn, pipeline_def
from stoker._device import driver
from stoker.errors import InvalidValue, MemoryLimitError
from stoker.pipeline._pipeline import built

MB = 1 << 20
ALLOCATORS = {
    "a pool on cudaMallocAsync": {},
    "a pool on cudaMalloc": {"DALI_USE_VMM": 0},
    "cudaMallocAsync": {"DALI_USE_CUDA_MALLOC_ASYNC": 1},
    "cudaMalloc": {"DALI_USE_DEVICE_MEM_POOL": 0},
}


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return write_photos(tmp_path_factory.mktemp("photos"))


@pytest.fixture(autouse=True)
def quiet_process(monkeypatch):
    gc.collect()
    backend.ReleaseUnusedMemory()
    for setting in _settings.every():
        monkeypatch.setattr(setting, "_override", None)


def stat(place, name):
    return stoker.memory_stats()[place][name]


def pool_of(pipe, place):
    return built(pipe).executor.resources.pools[place]


def contents(pipe, batches=6):
    return [output.as_array().tobytes() for _ in range(batches) for output in pipe.run()]


def fed(sizes, device="cpu", **options):
    """One batch at a time, of one sample of each size in turn."""
    pipe = Pipeline(1, 1, exec_async=False, prefetch_queue_depth=1, **options)
    source = fn.external_source(([np.ones(size, np.uint8)] for size in sizes), no_copy=True)
    pipe.set_outputs(source.gpu() if device == "gpu" else fn.copy(source))
    return pipe


def drain(pipe, count):
    for _ in range(count):
        pipe.run()
        settle()
    return pipe


@pytest.mark.parametrize("name", ALLOCATORS)
def test_every_device_allocator_gives_the_same_batches_and_close_gives_the_memory_back(photos, name):
    expected, before = contents(train(photos)), stat("device", "reserved")
    with environment(**ALLOCATORS[name]), train(photos, "gpu") as pipe:
        assert contents(pipe) == expected
        held = pipe.run()
        assert pool_of(pipe, "device").allocator.name == name and name in stat("device", "allocators")
        allocations = pool_of(drain(pipe, 1), "device").allocations
        is_pooled = pool_of(drain(pipe, 20), "device").allocations - allocations < 20
        assert is_pooled == name.startswith("a pool")
    del held
    assert stat("device", "reserved") == before


@pytest.mark.gpu
@pytest.mark.parametrize("name", ALLOCATORS)
def test_torch_on_a_busy_stream_reads_the_right_batches_from_every_allocator(photos, name):
    torch = pytest.importorskip("torch")
    expected, side, copies = contents(train(photos, size=224), 12)[::2], torch.cuda.Stream(), []
    with environment(**ALLOCATORS[name]), train(photos, "gpu", size=224) as pipe, torch.cuda.stream(side):
        for _ in expected:
            images = torch.from_dlpack(pipe.run()[0].as_tensor())
            torch.cuda._sleep(5_000_000)
            copies.append(images.clone())
    torch.cuda.synchronize()
    assert [copy.cpu().numpy().tobytes() for copy in copies] == expected


@pytest.mark.gpu
@pytest.mark.skipif("PYTEST_XDIST_WORKER" in os.environ, reason="fills the GPU for a moment, so it must run alone")
def test_running_out_of_gpu_memory_is_explained_and_leaves_nothing_behind():
    before, too_much = stat("device", "reserved"), driver.get_gpu(0).total_bytes() * 5
    with fed([1], "gpu") as pipe, pytest.raises(MemoryError, match="even after giving back"):
        pool_of(drain(pipe, 1), "device").take(too_much)
    assert stat("device", "reserved") == before


@pytest.mark.parametrize("other", [{"DALI_USE_DEVICE_MEM_POOL": 0}, {"DALI_USE_VMM": 1}])
def test_forbidden_combinations_are_refused_even_without_a_gpu(other):
    with environment(DALI_USE_CUDA_MALLOC_ASYNC=1, **other), pytest.raises(InvalidValue, match=next(iter(other))):
        fed([1]).build()


@pytest.mark.parametrize(
    ("name", "value", "allowed"),
    [
        ("DALI_USE_VMM", "yes", "0 or 1"),
        ("DALI_USE_EXEC2", "2", "0 or 1"),
        ("DALI_MALLOC_POOL_THRESHOLD", "1G", "k or M"),
        ("DALI_MALLOC_POOL_THRESHOLD", "-1", "whole number"),
        ("DALI_BUFFER_GROWTH_FACTOR", "0.5", "at least 1"),
        ("DALI_DEVICE_BUFFER_GROWTH_FACTOR", "nan", "at least 1"),
        ("DALI_HOST_BUFFER_SHRINK_THRESHOLD", "1.5", "from 0 to 1"),
        ("DALI_GDS_CHUNK_SIZE", "3M", "power of 2"),
        ("DALI_AFFINITY_MASK", "0-3", "commas"),
    ],
)
def test_a_bad_value_is_named_with_what_is_allowed(name, value, allowed):
    with environment(**{name: value}), pytest.raises(InvalidValue, match=f"{name} is set to '{value}'.*{allowed}"):
        fed([1]).build()


def test_without_the_pinned_pool_every_buffer_is_allocated_afresh():
    for value, allocations in ((1, 1), (0, 5)):
        with environment(DALI_USE_PINNED_MEM_POOL=value), fed([MB] * 5, "gpu") as pipe:
            assert pool_of(drain(pipe, 5), "pinned").allocations == allocations


def test_restricted_pinned_memory_stages_large_copies_in_ordinary_memory():
    for value, is_pinned in ((0, True), (1, False)):
        before = stat("pinned", "reserved")
        with environment(DALI_RESTRICT_PINNED_MEM=value), fed([8 * MB], "gpu") as pipe:
            assert pipe.run()[0].as_cpu().at(0).all()
            assert (stat("pinned", "reserved") - before >= 8 * MB) == is_pinned != backend.RestrictPinnedMemUsage()


def test_the_host_threshold_pools_small_buffers():
    for value, size, name in (
        ("0", 5000, None),
        ("1M", 5000, "a pool on mmap"),
        ("4k", 5000, None),
        ("1M", 2 * MB, "mmap"),
    ):
        with environment(DALI_MALLOC_POOL_THRESHOLD=value), fed([size]) as pipe:
            assert pool_of(drain(pipe, 1), "host").allocations == (name is not None)
            assert ("a pool on mmap" in stat("host", "allocators")) == (name == "a pool on mmap")


@pytest.mark.parametrize(
    ("variable", "setter", "places"),
    [
        ("DALI_BUFFER_GROWTH_FACTOR", backend.SetBufferGrowthFactor, {"host", "device"}),
        ("DALI_HOST_BUFFER_GROWTH_FACTOR", backend.SetHostBufferGrowthFactor, {"host"}),
        ("DALI_DEVICE_BUFFER_GROWTH_FACTOR", backend.SetDeviceBufferGrowthFactor, {"device"}),
    ],
)
@pytest.mark.parametrize("by_function", [False, True])
def test_an_outgrown_buffer_grows_by_the_factor(variable, setter, places, by_function):
    with environment(**{variable: 3 if by_function else 2}):
        if by_function:
            setter(2)
        for place, device, getter in (
            ("host", "cpu", backend.GetHostBufferGrowthFactor),
            ("device", "gpu", backend.GetDeviceBufferGrowthFactor),
        ):
            assert getter() == (factor := 2 if place in places else 1.1)
            with fed([MB, MB + 1], device) as pipe:
                assert pool_of(drain(pipe, 2), place).reserved_bytes == pytest.approx(factor * MB, abs=4096)
    with pytest.raises(ValueError, match="at least 1"):
        setter(0.5)


def test_a_large_growth_factor_counts_as_four():
    with environment(DALI_BUFFER_GROWTH_FACTOR=10), fed([MB, MB + 1]) as pipe:
        assert pool_of(drain(pipe, 2), "host").reserved_bytes == pytest.approx(4 * MB, abs=4096)


@pytest.mark.parametrize(("threshold", "left"), [(None, MB), (0.2, 4 * MB), (0, 4 * MB), (0.3, MB)])
@pytest.mark.parametrize("by_function", [False, True])
def test_a_buffer_shrinks_once_its_data_is_below_the_threshold(threshold, left, by_function, monkeypatch):
    if threshold is not None and by_function:
        backend.SetHostBufferShrinkThreshold(threshold)
    elif threshold is not None:
        monkeypatch.setenv("DALI_HOST_BUFFER_SHRINK_THRESHOLD", str(threshold))
    assert backend.GetHostBufferShrinkThreshold() == (0.5 if threshold is None else threshold)
    with fed([4 * MB] + [MB] * 100) as pipe:
        assert pool_of(drain(pipe, 101), "host").reserved_bytes == left


def test_preallocated_memory_is_used_outlasts_pipelines_and_can_be_released():
    before = [stat(place, "reserved") for place in ("device", "pinned")]
    backend.PreallocateDeviceMemory(32 * MB, 0)
    backend.PreallocatePinnedMemory(32 * MB)
    set_aside = [stat(place, "reserved") for place in ("device", "pinned")]
    assert all(after - earlier >= 16 * MB for after, earlier in zip(set_aside, before, strict=True))
    with fed([4 * MB], "gpu") as pipe:
        drain(pipe, 1)
        assert [stat(place, "reserved") for place in ("device", "pinned")] == set_aside
    assert [stat(place, "reserved") for place in ("device", "pinned")] == set_aside
    backend.ReleaseUnusedMemory()
    assert [stat(place, "reserved") for place in ("device", "pinned")] == before
    with environment(DALI_USE_DEVICE_MEM_POOL=0), pytest.raises(InvalidValue, match="turn its pool off"):
        backend.PreallocateDeviceMemory(MB, 0)


def test_statistics_follow_a_batch_from_use_to_cache_to_release():
    def host():
        return np.array([stat("host", name) for name in ("used", "cached", "reserved")])

    before = host()
    with fed([MB], memory_limit="1G") as pipe:
        batch = pipe.run()
        settle()
        assert (host() - before).tolist() == [MB, 0, MB]
        del batch
        assert (host() - before).tolist() == [0, MB, MB]
        backend.ReleaseUnusedMemory()
        assert (host() == before).all()


@pipeline_def(batch_size=4, num_threads=2, seed=1, prefetch_queue_depth=6)
def varied(root, device):
    jpegs, labels = fn.readers.file(file_root=root, random_shuffle=True)
    images = fn.decoders.image(jpegs, device="mixed" if device == "gpu" else "cpu")
    return fn.resize(images, resize_x=256, resize_y=fn.random.uniform(values=[8, 16, 32, 400])), labels


@pytest.mark.parametrize(("device", "limit"), [("cpu", 3 * MB), ("cpu", 5 * MB), ("gpu", 5 * MB)])
def test_a_memory_limit_is_kept_by_prefetching_less_and_changes_no_batch(photos, device, limit):
    def run(**options):
        with varied(photos, device, **options) as pipe:
            resources, peak, results = built(pipe).executor.resources, 0, []
            for _ in range(12 if device == "gpu" else 60):
                images, _ = pipe.run()
                results.append([np.array(image).tobytes() for image in images.as_cpu()])
                if not resources.budget:
                    settle()  # so that it has prefetched all that it would
                with resources.budget.lock if resources.budget else nullcontext():  # no pool grows meanwhile
                    peak = max(peak, sum(pool.reserved_bytes for pool in resources.pools.values()))
        return results, peak

    (limited, peak), (free, free_peak) = run(memory_limit=limit), run()
    assert limited == free and peak <= limit < free_peak


def test_a_batch_that_cannot_fit_is_explained_and_the_next_one_comes():
    with fed([MB, 3 * MB, MB], memory_limit="2M") as pipe:
        assert pipe.memory_limit == 2 * MB
        pipe.run()
        with pytest.raises(
            MemoryLimitError, match=r"fn.copy .*3,145,728 more bytes.*memory_limit=2,097,152.*batch_size"
        ):
            pipe.run()
        assert pipe.run()[0].at(0).size == MB


def test_limits_are_written_as_people_write_sizes():
    sizes = {"2G": 2 << 30, "1.5 GiB": 3 << 29, "512mb": 512 * MB, "64k": 1 << 16, "100": 100, 2e9: 2 * 10**9}
    assert {given: Pipeline(1, memory_limit=given).memory_limit for given in sizes} == sizes
    for bad in ("lots", "-1G", "0", 0, 0.5):
        with pytest.raises((ValueError, TypeError), match="memory_limit"):
            Pipeline(1, memory_limit=bad)
