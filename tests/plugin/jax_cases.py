"""The JAX plugin. test_jax.py runs these, with four host devices or with a GPU."""

import importlib

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import Mesh, NamedSharding, PartitionSpec

import stoker
from stoker import fn, pipeline_def, types
from stoker.plugin.base_iterator import LastBatchPolicy
from stoker.plugin.jax import DALIGenericIterator, data_iterator
from stoker.plugin.jax.clu import peekable_data_iterator
from stoker.plugin.jax.fn import jax_function

# With no real GPU, "gpu" is an emulated one that JAX cannot see, as when JAX is installed without CUDA.
EVERYWHERE = pytest.mark.parametrize("device", ["cpu", "gpu", pytest.param("gpu", marks=pytest.mark.gpu, id="real")])
IMAGES = np.arange(4 * 2 * 6 * 3, dtype=np.uint8).reshape(4, 2, 6, 3)


@pytest.fixture
def read(tmp_path):
    """Sample i is four bytes of i, with the label i."""
    files = [str(tmp_path / f"{i}.bin") for i in range(16)]
    for i, file in enumerate(files):
        np.full(4, i, np.uint8).tofile(file)

    def read(shard_id=0, num_shards=1, device="cpu", library=stoker, count=16):
        data, label = library.fn.readers.file(files=files[:count], name="r", shard_id=shard_id, num_shards=num_shards)
        return data.gpu() if device == "gpu" else data, label[0]

    return read


def iterate(function, decorator=data_iterator, **options):
    return decorator(function, ["data", "label"], reader_name="r", **options)


def sharded(shape, names, *spec):
    devices = np.array(jax.devices()[: np.prod(shape)]).reshape(shape)
    return NamedSharding(Mesh(devices, names), PartitionSpec(*spec))


def labels(iterator):
    return [batch["label"].tolist() for batch in iterator]


def constant(array, device="cpu", layout=None):
    return fn.external_source(lambda: array, device=device, layout=layout)


def run(function, **options):
    return pipeline_def(function, batch_size=4, num_threads=1, **options)().run()


@EVERYWHERE
def test_batches_stay_valid_after_later_ones(read, device):
    iterator = iterate(read, auto_reset=True)(batch_size=4, device=device)
    kept = [batch for _ in range(5) for batch in iterator]
    assert len(iterator) == 4 and len(kept) == 20
    for step, batch in enumerate(kept):
        expected = np.arange(4) + step % 4 * 4
        assert isinstance(batch["data"], jax.Array)
        assert jax.jit(lambda data, label: data.sum(axis=1) + label)(**batch).tolist() == (5 * expected).tolist()


@pytest.mark.parametrize("policy", ["FILL", "DROP"])
@pytest.mark.parametrize(("pipelines", "pmap"), [(1, None), (1, True), (2, None), (2, False)])
def test_epochs_and_shapes_are_dalis(read, policy, pipelines, pmap):
    def epochs(library):
        plugin = importlib.import_module(f"{library.__name__}.plugin.jax")
        define = library.pipeline_def(read, batch_size=3, num_threads=1, device_id=None)
        iterator = plugin.DALIGenericIterator(
            [define(shard, pipelines, library=library, count=11) for shard in range(pipelines)],
            ["data", "label"],
            reader_name="r",
            auto_reset=True,
            last_batch_policy=plugin.iterator.LastBatchPolicy[policy],
            pmap_compatible=pmap,
        )
        return [(len(iterator), labels(iterator)) for _ in range(3)]

    assert epochs(stoker) == epochs(pytest.importorskip("nvidia.dali"))


@pytest.mark.parametrize(
    ("mesh", "spec", "first"),
    [
        ((4, 1), ["a"], [0, 4, 8, 12]),
        ((2, 2), [("a", "b")], [0, 4, 8, 12]),
        ((2, 2), ["b"], [0, 1, 8, 9]),
        ((2, 2), ["a", "b"], [0, 1, 8, 9]),
        ((2, 2), [], [0, 1, 2, 3]),
        ((1, 1), ["a"], [0, 1, 2, 3]),
    ],
)
def test_a_sharding_gives_global_arrays_and_every_sample_once(read, mesh, spec, first):
    sharding = sharded(mesh, ("a", "b"), *spec)
    batches = list(iterate(read, sharding=sharding)(batch_size=4))
    assert batches[0]["label"].tolist() == first and batches[0]["data"].sharding == sharding
    assert sorted(np.ravel(labels(batches))) == list(range(16))
    for batch in batches:
        expected = np.repeat(np.asarray(batch["label"])[:, None], 4, axis=1)
        for shard in batch["data"].addressable_shards:
            np.testing.assert_array_equal(shard.data, expected[shard.index])


def test_devices_give_what_pmap_takes(read):
    devices = jax.devices()[:1:-1]
    batch = next(iterate(read, devices=devices)(batch_size=4))
    assert [shard.device for shard in batch["data"].addressable_shards] == devices
    assert jax.pmap(lambda label: label + 1, devices=devices)(batch["label"]).tolist() == [[1, 2], [9, 10]]


def test_checkpoints_resume_every_shard(read):
    create = iterate(read, sharding=sharded((2,), ("a",), "a"))
    iterator = create(batch_size=4, enable_checkpointing=True)
    next(iterator)
    resumed = create(batch_size=4, checkpoints=iterator.checkpoints())
    assert [next(resumed)["label"].tolist() for _ in range(3)] == [[2, 3, 10, 11], [4, 5, 12, 13], [6, 7, 14, 15]]


def test_ctrl_c_while_a_batch_is_being_placed_does_not_lose_it(read, monkeypatch):
    def interrupted(*arguments):
        raise KeyboardInterrupt

    create = iterate(read)
    iterator = create(batch_size=4, enable_checkpointing=True)
    next(iterator)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(iterator, "_placed", interrupted)
        next(iterator)
    resumed = create(batch_size=4, checkpoints=iterator.checkpoints())
    assert next(resumed)["label"].tolist() == next(iterator)["label"].tolist() == [4, 5, 6, 7]


def test_peeking_consumes_nothing(read):
    create = iterate(read, peekable_data_iterator)
    iterator = create(batch_size=8, enable_checkpointing=True)
    assert (iterator.element_spec["data"].shape, iterator.element_spec["data"].dtype) == ((8, 4), np.uint8)
    assert iterator.peek()["label"][0] == next(iterator)["label"][0] == 0
    assert iterator.peek_async().result()["label"][0] == iterator.peek()["label"][0] == 8
    assert next(create(batch_size=8, checkpoints=iterator.checkpoints()))["label"][0] == 8
    assert labels(iterator) == [list(range(8, 16))]


@pytest.mark.parametrize("shards", [1, 2])
def test_filling_is_marked(read, shards):
    create = iterate(read, peekable_data_iterator, sharding=sharded((shards,), ("a",), "a"))
    iterator = create(batch_size=4, count=11)
    real = [np.asarray(batch["label"])[np.asarray(iterator.is_nonpadding)] for batch in iterator]
    assert sorted(np.concatenate(real)) == list(range(11))


def test_the_peekable_iterator_refuses_a_change_of_shape():
    iterator = peekable_data_iterator(lambda: fn.external_source([IMAGES, IMAGES[:, :1]]), ["x"])(batch_size=4)
    next(iterator)
    with pytest.raises(ValueError, match="'x' changed from"):
        next(iterator)


@EVERYWHERE
@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int16, np.int64, np.float16, jnp.bfloat16, np.float64])
@pytest.mark.parametrize("shape", [(4,), (4, 3), (4, 0)])
def test_types_and_shapes(device, dtype, shape):
    values = np.arange(np.prod(shape)).reshape(shape).astype(dtype)
    array = next(data_iterator(lambda: constant(values, device), ["x"])(batch_size=4))["x"]
    assert array.dtype == jax.dtypes.canonicalize_dtype(dtype)
    assert np.asarray(array).tolist() == values.tolist()


def test_mistakes_are_named(read):
    four = sharded((4,), ("a",), "a")
    pipe = pipeline_def(read, batch_size=4)
    ragged = [np.zeros(1), np.zeros(2)]
    for message, mistake in {
        "multiple of": lambda: iterate(read, sharding=four)(batch_size=6),
        "same samples": lambda: iterate(lambda: read(), sharding=four)(batch_size=4),
        "its own shard_id": lambda: iterate(read, sharding=four)(batch_size=4, shard_id=0),
        "both say": lambda: iterate(read, sharding=four, devices=jax.devices()),
        "a list of 1": lambda: iterate(read)(batch_size=4, checkpoints=[]),
        "FILL or DROP": lambda: iterate(read, last_batch_policy=LastBatchPolicy.PARTIAL)(batch_size=4),
        "4 part": lambda: DALIGenericIterator(pipe(), ["a", "b"], sharding=four),
        "2 output": lambda: next(DALIGenericIterator(pipe(), ["a"])),
        "'x' cannot be one": lambda: next(data_iterator(lambda: constant(ragged), ["x"])(batch_size=2)),
        "jax_enable_x64": lambda: next(data_iterator(lambda: constant(np.array([2**40])), ["x"])(batch_size=1)),
        "input 0 must be one array": lambda: run(lambda: jax_function(jnp.sin)(constant(ragged))),
        "2 samples": lambda: run(lambda: jax_function(lambda x: x[:2])(constant(IMAGES))),
        "one device in each": lambda: run(lambda: jax_function(jnp.sin, sharding=four)(constant(IMAGES))),
    }.items():
        with pytest.raises((ValueError, TypeError), match=message):
            mistake()


@EVERYWHERE
def test_a_function_works_on_whole_batches_and_passes_layouts_on(device):
    @jax_function(num_outputs=2)
    @jax.jit
    @jax.vmap
    def mirror(image):
        return image[:, ::-1], image.max()

    def graph():
        mirrored, brightest = mirror(constant(IMAGES, device, "HWC"))
        return mirrored, brightest, fn.flip(mirrored)

    mirrored, brightest, restored = run(graph)
    assert (mirrored.layout(), brightest.layout(), type(mirrored).__name__[-3:]) == ("HWC", "", device.upper())
    np.testing.assert_array_equal(mirrored.as_array(), IMAGES[:, :, ::-1])
    np.testing.assert_array_equal(brightest.as_array(), IMAGES.max(axis=(1, 2, 3)))
    np.testing.assert_array_equal(restored.as_array(), IMAGES)


@EVERYWHERE
def test_functions_with_no_input_no_output_or_a_sharding(device):
    seen, sharding = [], sharded((1,), ("a",), "a")

    def graph():
        ones = jax_function(lambda: jnp.ones((4, 2, 3)), output_layouts="HW", device=device)()
        jax_function(lambda x: seen.append(x.sharding), num_outputs=0, sharding=sharding)(ones)
        jax_function(lambda x: 1 / 0, preserve=False)(ones)
        return jax_function(lambda x: x * 2, sharding=sharding)(ones)

    (twos,) = run(graph)
    assert seen[0] == sharding and twos.layout() == "HW"
    np.testing.assert_array_equal(twos.as_array(), np.full((4, 2, 3), 2))


@pytest.mark.parametrize("taken", [[True, False, True, False], [False] * 4])
def test_a_function_under_a_condition(taken):
    negate = jax_function(jnp.negative)

    def graph():
        values = fn.cast(constant(IMAGES), dtype=types.FLOAT)
        if constant(np.array(taken)):
            values = negate(values)
        return values

    (values,) = run(graph, enable_conditionals=True)
    np.testing.assert_array_equal(values.as_array(), IMAGES * np.where(taken, -1, 1).reshape(4, 1, 1, 1))


@pytest.mark.gpu
def test_arrays_are_on_the_gpu_in_the_pipelines_memory(read):
    from stoker.plugin.jax.integration import _to_jax_array

    gpu = jax.devices("gpu")[0]
    tensor = run(lambda: constant(IMAGES, "gpu"))[0].as_tensor()
    array = _to_jax_array(tensor)
    assert array.device == gpu and array.unsafe_buffer_pointer() == tensor.data_ptr()

    sharding = sharded((1,), ("a",), "a")
    batch = next(iterate(read, sharding=sharding)(batch_size=4, device="gpu"))
    assert batch["data"].sharding == batch["label"].sharding == sharding
    assert (batch["data"][:, 0] + batch["label"]).tolist() == [0, 2, 4, 6]

    batch = next(iterate(read, devices=[gpu])(batch_size=4, device="gpu"))
    assert jax.pmap(lambda data, label: data[:, 0] + label)(batch["data"], batch["label"]).tolist() == [[0, 2, 4, 6]]


@pytest.mark.gpu
def test_memory_is_not_reused_while_jax_still_reads_it():
    @jax.jit
    def slow_mean(values):
        spin = jax.lax.fori_loop(0, 30, lambda _, m: jnp.tanh(m @ m), jnp.ones((1024, 1024)))
        return (values * spin[0, 0]).mean()

    def graph():
        steps = (np.full((4, 1 << 16), step, np.float32) for step in range(60))
        return jax_function(jax.jit(lambda x: x + 1))(fn.external_source(steps).gpu())

    means = [slow_mean(batch["x"]) for batch in data_iterator(graph, ["x"])(batch_size=4)]
    np.testing.assert_allclose(np.array(means), np.arange(60) + 1, atol=0.01)


def test_shards_draw_differently_from_one_seed(read):
    def drawing(shard_id, num_shards):
        return fn.random.uniform(), read(shard_id, num_shards)[1]

    make = iterate(drawing, sharding=sharded((4,), ["batch"], "batch"))
    first, again = (next(make(batch_size=8, seed=0))["data"].tolist() for _ in range(2))
    assert first == again and len(set(first)) == 8


def test_a_readers_labels_are_whole_along_an_axis_that_divides_the_images(read):
    def columns(shard_id, num_shards):
        data, label = read(shard_id, num_shards)
        return data, label[stoker.newaxis]

    sharding = sharded((2, 2), ["batch", "space"], "batch", "space")
    batch = next(iterate(columns, sharding=sharding)(batch_size=4))
    assert batch["data"].sharding == sharding and batch["label"].tolist() == [[0], [1], [8], [9]]
