import inspect
import re

import numpy as np
import pytest
from pipeline.driving import make, play, values

import stoker
from stoker import Pipeline, fn, pipeline_def, types
from stoker.errors import StokerError


def draws(fn):
    return fn.random.uniform(shape=[3], name="draws")


def test_has_dalis_members_and_parameters(dali):
    for name in ["__init__", *(name for name in dir(dali.Pipeline) if not name.startswith("_"))]:
        ours, theirs = getattr(Pipeline, name), getattr(dali.Pipeline, name)
        assert isinstance(ours, property) == isinstance(theirs, property), name
        if callable(theirs):
            added = ("memory_limit", "on_error", "max_errors", "timeout")
            assert [key for key in inspect.signature(ours).parameters if key not in added] == list(
                inspect.signature(theirs).parameters
            ), name


@pytest.mark.filterwarnings("ignore:.*deprecated")
@pytest.mark.parametrize("options", [{}, {"prefetch_queue_depth": 3, "py_num_workers": 4, "exec_dynamic": False}])
def test_properties_equal_dalis(dali, options):
    names = [name for name in dir(dali.Pipeline) if isinstance(getattr(dali.Pipeline, name), property)]
    pipes = [make(library, draws, seed=3, **options) for library in (stoker, dali)]
    pipes[1].build()
    ours, theirs = ({name: getattr(pipe, name) for name in names if not name.startswith("_")} for pipe in pipes)
    assert ours == theirs


def test_a_subclass_may_use_any_attribute_names():
    class Wild(Pipeline):
        def __init__(self):
            self._early = 1
            super().__init__(2, 1, seed=5)
            names = "_batch_size _seed _device_id _nodes _graph _lock _executor _depth _options _closed _runner stats"
            for name in [*names.split(), "close", "device", "input", "options", "_max_batch_size", "_num_threads"]:
                setattr(self, name, "mine")

        def define_graph(self):
            assert Pipeline.current() is self
            return [draws(fn)]

    assert play(Wild(), "brr") == play(make(stoker, draws, seed=5), "brr")
    assert Pipeline.current() is None


def test_pipeline_def_on_a_method():
    class Loader:
        length = 3

        @pipeline_def(batch_size=2, seed=5)
        def pipeline(self, name):
            return fn.random.uniform(shape=[self.length], name=name)

    assert values(Loader().pipeline("a", num_threads=1).run()) == values(make(stoker, draws, seed=5).run())


def test_push_current_and_add_sink(tmp_path):
    (tmp_path / "a").touch()
    pipe = Pipeline(2, 1)
    assert Pipeline.push_current(pipe) is None
    data, _ = fn.readers.file(files=[tmp_path / "a"], name="sunk")
    fn.readers.file(files=[tmp_path / "a"], name="unused")
    pipe.add_sink(data)
    pipe.set_outputs(draws(fn))
    Pipeline.pop_current()
    assert pipe.epoch_size() == {"sunk": 1}
    with pytest.raises(StokerError, match="nothing to undo"):
        Pipeline.pop_current()


def test_scheduling_by_hand_gives_the_batches_of_run():
    first, second, third = play(make(stoker, draws, seed=1), "rrr")
    expected = [True, "stop", None, False, first, None, second, True, "stop", None, third]
    assert play(make(stoker, draws, seed=1), "ehsehloehsh") == expected


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        ({"output_dtype": types.INT32}, "Output 0 has dtype DALIDataType.FLOAT"),
        ({"output_ndim": [None, 1]}, "Output 1 has ndim 0, but output_ndim says 1"),
        ({"output_layout": ["W", None]}, "Output 0 has layout '', but output_layout says 'W'"),
        ({"output_ndim": [1]}, "1 entries, for 2 output"),
        ({"output_ndim": -1}, "at least 0"),
    ],
)
def test_declared_outputs_are_checked(declaration, message):
    with pytest.raises(StokerError, match=message):
        make(stoker, lambda fn: [draws(fn), fn.random.uniform()], **declaration).run()


def test_outputs_that_are_as_declared():
    pipe = make(stoker, lambda fn: [draws(fn), 7], output_dtype=[types.FLOAT, None], output_ndim=[1, 0])
    assert (pipe.output_dtype(), pipe.output_ndim(), values(pipe.run())[1]) == ([types.FLOAT, None], [1, 0], [7, 7])


def test_executor_statistics():
    pipe = make(stoker, draws, enable_memory_stats=True)
    pipe.run()
    sizes = pipe.executor_statistics()["CPU_draws"]
    assert (sizes["real_memory_size"], sizes["max_real_memory_size"]) == ([24], [12])
    assert make(stoker, draws).executor_statistics() == {}


@pytest.mark.parametrize("show_tensors", [False, True])
def test_names_stay_text_in_a_dot_file(tmp_path, show_tensors):
    name = 'a"]; evil -> b [label="\\N &lt;\n\\'
    pipe = make(stoker, lambda fn: fn.flip(np.ones((2, 2, 1)), horizontal=fn.random.coin_flip(name=name)))
    pipe.save_graph_to_dot_file(tmp_path / "graph.dot", show_tensors=show_tensors, use_colors=True)
    text = (tmp_path / "graph.dot").read_text()
    assert r"a\"]; evil -> b [label=\"\\N &amp;lt;\\n\\" in text
    structure = re.sub(r'"(?:[^"\\\n]|\\.)*"', "", text)
    assert "evil" not in structure and '"' not in structure
    assert structure.count("->") == (6 if show_tensors else 3)


def test_a_definition_may_go_on_in_a_second_block():
    pipe = make(stoker, lambda fn: 1)
    with pipe:
        more = types.Constant(np.int32([2])) + 1
    pipe.set_outputs(more)
    assert values(pipe.run()) == [[[3], [3]]]
