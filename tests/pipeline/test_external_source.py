import gc
import threading
import weakref

import numpy as np
import pytest
from pipeline.driving import make, play, values
from support.waiting import settle

import stoker
from stoker import Pipeline, fn, types
from stoker._engine import computing
from stoker._operators.python import sources
from stoker.errors import StokerError

ONES = np.ones((2, 3), np.float32)


def source_pipeline(*inputs, pipeline=None, **arguments):
    return make(stoker, lambda fn: fn.external_source(*inputs, **arguments), **pipeline or {})


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_data_is_taken_before_the_source_can_change_it(device):
    buffer = np.zeros((2, 1 << 15), np.int32)

    def source(number):
        buffer[:] = number
        return buffer

    pipe = source_pipeline(source, device=device, pipeline={"prefetch_queue_depth": 3})
    kept = [pipe.run()[0] for _ in range(6)]
    assert [np.unique(output.as_array()).tolist() for output in kept] == [[number] for number in range(6)]


def test_an_output_never_shares_memory_with_data_read_in_place():
    data = ONES.copy()
    pipe = source_pipeline(lambda: data, no_copy=True)
    np.asarray(pipe.run()[0].as_tensor())[:] = 5
    assert (data == 1).all()
    assert values(pipe.run()) == [ONES.tolist()]


@pytest.mark.parametrize("parallel", [False, True])
@pytest.mark.parametrize(
    ("sample", "expected"),
    [
        (np.arange(6, dtype=">i4").reshape(2, 3).T, np.int32([[0, 3], [1, 4], [2, 5]])),
        (np.zeros((0, 3), np.uint8), np.zeros((0, 3), np.uint8)),
        (np.float16(2), np.float16(2)),
        (b"ab", np.uint8([97, 98])),
        (2**40, np.int64(2**40)),
        ([1.5, 2], np.float32([1.5, 2])),
        (True, np.bool_(True)),
    ],
)
def test_kinds_of_sample(sample, expected, parallel):
    found = source_pipeline(lambda info: sample, batch=False, parallel=parallel).run()[0].as_array()
    np.testing.assert_array_equal(found, np.stack([expected] * 2), strict=True)


def test_torch_tensors_that_numpy_cannot_view():
    torch = pytest.importorskip("torch")
    tensor = torch.arange(12.0, requires_grad=True).reshape(2, 2, 3).transpose(1, 2).bfloat16()
    (output,) = source_pipeline(lambda: tensor).run()
    assert output.dtype == types.BFLOAT16
    assert output.as_array().astype(np.float32).tolist() == tensor.float().tolist()


@pytest.mark.parametrize("device", ["cpu", "gpu"])
@pytest.mark.parametrize("no_copy", [False, True])
def test_gpu_data(device, no_copy):
    class Foreign:
        def __init__(self, tensor):
            self.owner, self.__cuda_array_interface__ = tensor, tensor.__cuda_array_interface__

    data = np.arange(6, dtype=np.int32).reshape(2, 3)
    (on_gpu,) = source_pipeline([data], device="gpu").run()
    forms = [on_gpu, on_gpu.as_tensor(), list(on_gpu), Foreign(on_gpu.as_tensor()), list(map(Foreign, on_gpu))]
    pipe = source_pipeline(forms, device=device, no_copy=no_copy)
    for _ in forms:
        outputs = pipe.run()
        assert type(outputs[0]).__name__ == f"TensorList{device.upper()}"
        assert values(outputs) == [data.tolist()]


@pytest.mark.gpu
@pytest.mark.parametrize("names_the_stream", [False, True])
def test_gpu_data_follows_a_busy_stream(names_the_stream):
    torch = pytest.importorskip("torch")
    stream, buffer = torch.cuda.Stream(), torch.zeros(2, 64, 32, device="cuda")
    torch.cuda.synchronize()

    def source(number):
        with torch.cuda.stream(stream):
            torch.cuda._sleep(20_000_000)
            buffer.fill_(number)
        return buffer.transpose(1, 2) if number % 2 else buffer

    pipe = source_pipeline(source, device="gpu", cuda_stream=stream if names_the_stream else None)
    with torch.cuda.stream(None if names_the_stream else stream):
        assert [np.unique(pipe.run()[0].as_array()).tolist() for _ in range(6)] == [[number] for number in range(6)]


def test_a_short_batch_shortens_readers_and_random_operators(tmp_path):
    (tmp_path / "a").write_bytes(b"a")

    def graph(fn):
        labels = fn.readers.file(files=[tmp_path / "a"] * 9)[1]
        return fn.external_source([np.zeros((n, 1)) for n in (3, 1, 0, 2)]), labels, fn.random.uniform()

    pipe = make(stoker, graph, 3)
    batches = [values(pipe.run()) for _ in range(4)]
    assert [labels for _, labels, _ in batches] == [[[0], [1], [2]], [[3]], [], [[4], [5]]]
    assert [len(draws) for _, _, draws in batches] == [3, 1, 0, 2]


def test_an_error_costs_only_its_batch_and_sources_stay_in_step():
    numbers = iter(range(100))

    def faulty():
        if (number := next(numbers)) == 2:
            raise KeyError("two")
        return np.array(number)

    pipe = make(stoker, lambda fn: [fn.external_source(s, batch=False) for s in (faulty, np.arange(100))])
    assert values(pipe.run()) == [[0, 1]] * 2
    with pytest.raises(KeyError, match="two") as caught:
        pipe.run()
    assert "test_external_source.py" in caught.value.__notes__[0]
    assert values(pipe.run()) == [[4, 5]] * 2


def test_an_interrupt_leaves_sources_in_step():
    interrupts = [KeyboardInterrupt()]

    def interrupted(number):
        if number == 2 and interrupts:
            raise interrupts.pop()
        return np.full(2, number)

    pipe = make(stoker, lambda fn: [fn.external_source(s) for s in (lambda i: np.full(2, i), interrupted)])
    pipe.run()
    with pytest.raises(KeyboardInterrupt):
        pipe.run()
    assert [values(pipe.run()) for _ in range(3)] == [[[n, n]] * 2 for n in (1, 2, 3)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"source": 3}, "must be a callable, an iterable"),
        ({"source": lambda a, b: 0}, "one argument or none"),
        ({"source": lambda: 0, "cycle": True}, "'cycle' is for iterables"),
        ({"source": (n for n in ()), "cycle": True}, "Pass its function"),
        ({"source": [], "cycle": "again"}, "'cycle' must be"),
        ({"source": lambda: 0, "parallel": True}, "callable of one argument"),
        ({"source": [], "prefetch_queue_depth": 2}, "is for parallel sources"),
        ({"source": [], "repeat_last": True}, "cannot be used with a 'source'"),
        ({"source": [], "layout": "HW", "ndim": 3}, "'ndim' is 3"),
        ({"source": [], "layout": ["H", "W"]}, "2 entries, for 1 output"),
        ({"parallel": True}, "needs a 'source'"),
        ({"source": [], "cylce": True}, "Did you mean 'cycle'"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(StokerError, match=message):
        source_pipeline(**arguments)


@pytest.mark.parametrize("parallel", [False, True])
@pytest.mark.parametrize(
    ("second", "arguments", "message"),
    [
        (np.ones((3, 3), np.float32), {}, "3 samples, and the pipeline's batch_size is 2"),
        (ONES.astype(int), {}, "INT64, but earlier batches were"),
        (ONES.astype(int), {"dtype": types.FLOAT}, "INT64, but 'dtype' is"),
        (ONES[..., None], {"ndim": 1}, "2 dimension.*'ndim' is 1"),
        ([ONES[0], ONES], {}, "must share a type and a number of dimensions"),
        (np.float32(1), {}, "single number"),
        (None, {}, "a sample must be an array"),
        (["a", "b"], {}, "a sample must be an array"),
    ],
)
def test_bad_data(second, arguments, message, parallel):
    pipe = source_pipeline([ONES, second, ONES], parallel=parallel, **arguments)
    pipe.run()
    with pytest.raises(StokerError, match=rf"(?s)fn.external_source \(test_external_source.py:\d+\).*{message}"):
        pipe.run()
    assert values(pipe.run()) == [ONES.tolist()]


def test_batches_that_do_not_agree():
    with pytest.raises(StokerError, match="num_outputs is 2, but 1"):
        source_pipeline([[ONES]], 2).run()
    with pytest.raises(StokerError, match=r"\[2, 1\] samples"):
        source_pipeline([[ONES, ONES[:1]]], 2).run()
    with pytest.raises(StokerError, match="as many from every source"):
        make(stoker, lambda fn: [fn.external_source([ONES]), fn.external_source([ONES[:1]])]).run()


def test_feeding_one_batch_at_a_time_at_any_depth():
    pipe = source_pipeline(name="x", pipeline={"prefetch_queue_depth": 3})
    for number in range(3):
        with pytest.raises(StokerError, match=r"no data was fed.*feed_input\('x'"):
            pipe.run()
        pipe.feed_input("x", ONES * number, layout="C")
        outputs = pipe.run()
        assert (values(outputs), outputs[0].layout()) == ([(ONES * number).tolist()], "C")
    with pytest.raises(StokerError, match=r"no input 'xx'. Did you mean 'x'"):
        pipe.feed_input("xx", ONES)
    with pytest.raises(StokerError, match="prefetch_queue_depth=1"):
        pipe.run(x=ONES)
    with pytest.raises(StokerError, match="cannot be fed too"):
        source_pipeline([ONES], name="x").feed_input("x", ONES)


def test_repeat_last_is_not_changed_by_writing_to_an_output():
    pipe = source_pipeline(name="x", repeat_last=True, pipeline={"prefetch_queue_depth": 1})
    for number in (1, 2):
        np.asarray(pipe.run(x=ONES * number)[0].as_tensor())[:] = 0
        assert values(pipe.run()) == values(pipe.run()) == [(ONES * number).tolist()]


def test_blocking_waits_for_another_thread_or_for_close():
    pipe = source_pipeline(name="x", blocking=True)
    threading.Timer(0.05, pipe.feed_input, ["x", ONES]).start()
    assert values(pipe.run()) == [ONES.tolist()]
    threading.Timer(0.05, pipe.close).start()
    with pytest.raises(StokerError, match="closed"):
        pipe.run()


def test_an_unused_source_is_not_called():
    pipe = make(stoker, lambda fn: [fn.external_source(pytest.fail), fn.external_source([ONES])][1])
    assert play(pipe, "rr")[1] == "stop"


@pytest.mark.parametrize("brief_seconds", [0, 60], ids=["on lanes", "on the caller's thread"])
def test_a_source_that_refers_to_its_pipeline_does_not_keep_it_alive(brief_seconds, monkeypatch):
    monkeypatch.setattr(computing, "_BRIEF_SECONDS", brief_seconds)

    class Loader:
        def __init__(self):
            self.pipe = source_pipeline(self.load)

        def load(self):
            return ONES

    loader = Loader()
    for _ in range(4):
        loader.pipe.run()
    settle()  # a lane holds the source while it works on its batch
    reference = weakref.ref(loader.pipe)
    del loader
    gc.collect()
    assert reference() is None


@pytest.mark.parametrize("kept_by", ["nothing", "a name", "a view", "a weak reference", "its tuple"])
def test_a_large_array_is_copied_unless_the_source_has_let_go_of_it(kept_by, monkeypatch):
    ways_back, kept, is_given_away = [], [], sources.is_given_away

    def source(step):
        for way_back in ways_back:
            if (earlier := way_back()) is not None:
                earlier[...] = -1
        result = np.full((2, 1 << 16), step), np.arange(2)
        holder = {"a name": result[0], "a view": result[0][:], "its tuple": result}.get(kept_by)
        if kept_by == "a weak reference":
            ways_back.append(weakref.ref(result[0]))
        elif holder is not None:
            ways_back.append(lambda: holder[0] if kept_by == "its tuple" else holder)
        return result

    monkeypatch.setattr(sources, "is_given_away", lambda *path: kept.append(is_given_away(*path)) or kept[-1])
    with Pipeline(2, 1) as pipe:
        pipe.set_outputs(*fn.external_source(source, num_outputs=2))
    batches = [pipe.run()[0] for _ in range(4)]
    assert [np.unique(batch.as_array()).tolist() for batch in batches] == [[0], [1], [2], [3]]
    assert kept[:2] == [kept_by == "nothing", False]


@pytest.mark.gpu
@pytest.mark.parametrize("no_copy", [False, True])
def test_a_torch_tensor_is_read_after_the_work_on_its_stream(no_copy):
    torch = pytest.importorskip("torch")

    def source(step):
        images = torch.zeros((2, 1000), device="cuda")
        torch.cuda._sleep(5_000_000)
        return images.add_(step + 1).requires_grad_()

    with Pipeline(2, 1, 0) as pipe:
        pipe.set_outputs(fn.external_source(source, device="gpu", no_copy=no_copy) * 2)
    with torch.cuda.stream(torch.cuda.Stream()):
        assert [np.unique(pipe.run()[0].as_cpu().as_array()).tolist() for _ in range(6)] == [
            [2 * n] for n in range(1, 7)
        ]
