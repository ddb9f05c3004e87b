"""What programs get away with in DALI, though its documentation does not offer it."""

import copy
import pickle
import warnings
from collections.abc import Iterable

import numpy as np
import pytest

import stoker.dynamic as ndd
from stoker import Pipeline, fn, ops, pipeline_def, tfrecord, types
from stoker.plugin.pytorch import DALIGenericIterator

IMAGE = np.arange(6 * 8 * 3, dtype=np.uint8).reshape(6, 8, 3)


def pipeline_of(graph, **options):
    return pipeline_def(graph, batch_size=2, num_threads=1)(**options)


def first(graph):
    return pipeline_of(graph).run()[0].at(0)


def image():
    return types.Constant(IMAGE, layout="HWC")


@pytest.fixture
def files(tmp_path):
    for number in range(2):
        np.save(tmp_path / f"{number}.npy", np.full(3, number))
    return sorted(map(str, tmp_path.iterdir()))


@pytest.mark.parametrize(
    ("operator", "loose", "exact"),
    [
        ("gaussian_blur", {"window_size": 5.9}, {"window_size": 5}),
        ("gaussian_blur", {"sigma": "1e0"}, {"sigma": 1.0}),
        ("slice", {"start": (1, np.float32(2.5))}, {"start": (1, 2)}),
        ("pad", {"shape": ["9", 9, 3]}, {"shape": [9, 9, 3]}),
        ("resize", {"size": 3, "antialias": 2}, {"size": 3, "antialias": True}),
    ],
)
def test_numbers_of_the_wrong_type_are_converted_with_a_warning(operator, loose, exact):
    wanted = first(lambda: getattr(fn, operator)(image(), **exact))
    as_class = getattr(ops, operator.title().replace("_", ""))
    for compute in (
        lambda: first(lambda: getattr(fn, operator)(image(), **loose)),
        lambda: first(lambda: as_class(**loose)(image())),
        lambda: np.array(getattr(ndd, operator)(ndd.tensor(IMAGE, layout="HWC"), **loose)),
    ):
        with pytest.warns(UserWarning, match=f"{operator}: .* is read as") as caught:
            np.testing.assert_array_equal(compute(), wanted)
        assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize("arguments", [{"antialias": "False"}, {"resize_x": "wide"}, {"minibatch_size": float("nan")}])
def test_what_has_no_safe_reading_is_refused(arguments):
    with pytest.raises(TypeError, match="must be"):
        ops.Resize(**arguments)


@pytest.mark.parametrize("arguments", [{"gone": None}, {"dtype": types.NO_TYPE}, {"bytes_per_sample_hint": 1.5}])
def test_arguments_that_stand_for_the_default(arguments):
    with warnings.catch_warnings(action="error"):
        np.testing.assert_array_equal(first(lambda: fn.crop(image(), crop=(6, 8), **arguments)), IMAGE)


@pytest.mark.parametrize("no_axes", [{"axes": []}, {"axis_names": ""}])
def test_no_axes_slice_all(no_axes):
    sliced = first(lambda: fn.slice(image(), start=[1, 2, 0], shape=[2, 3, 1], **no_axes))
    np.testing.assert_array_equal(sliced, IMAGE[1:3, 2:5, :1])


def test_a_list_of_arrays_of_no_dimensions():
    means = [np.array(1.0), np.array(2, np.uint8), np.float32(3)]
    normalized = first(lambda: fn.crop_mirror_normalize(image(), mean=means, output_layout="HWC"))
    np.testing.assert_array_equal(normalized, IMAGE - np.float32([1, 2, 3]))


def test_whole_floats_index():
    np.testing.assert_array_equal(first(lambda: image()[4 / 2 : 8 / 2]), IMAGE[2:4])


def test_every_enumerator_is_true():
    assert all([*types.DALIDataType, *types.DALIImageType, *types.DALIInterpType])


def test_a_tensor_gives_its_bytes_and_its_type_when_called():
    tensor = pipeline_of(lambda: fn.cast(image(), dtype=types.INT16)).run()[0][0]
    np.testing.assert_array_equal(np.frombuffer(bytes(tensor), np.dtype(tensor.dtype())), IMAGE.ravel())


def test_labels_as_text_and_a_root_that_no_path_needs(files):
    _, labels = pipeline_of(lambda: fn.readers.file(files=files, labels=["7", "-1\n"], file_root="unused")).run()
    assert (labels.dtype, labels.as_array().tolist()) == (types.INT32, [[7], [-1]])


def test_the_record_reader_takes_three_arguments_by_position():
    features = {"label": tfrecord.FixedLenFeature([], tfrecord.int64, 0)}
    assert list(ops.TFRecordReader("a.tfrecord", "a.idx", features)()) == ["label"]
    with pytest.raises(TypeError, match="each once"):
        ops.readers.TFRecord("a.tfrecord", path="b.tfrecord")
    with pytest.raises(TypeError, match=r"ops\.Flip .* go by keyword"):
        ops.Flip(IMAGE)


def test_a_node_is_not_an_iterable():
    assert not isinstance(fn.random.uniform(), Iterable)


@pytest.mark.parametrize("member", [types.INTERP_CUBIC, types.BGR, types.INT16])
def test_a_constant_of_an_enum_type(member):
    dtype = pipeline_of(lambda: types.Constant(member)).run()[0].dtype
    assert dtype in (types.INTERP_TYPE, types.IMAGE_TYPE, types.DATA_TYPE)
    for value in (member, member.value, [member.value]):
        pipe = pipeline_of(lambda value=value: (c := types.Constant(value, dtype), fn.cast(c, dtype=types.INT32)))
        constant, number = pipe.run()
        assert (constant.dtype, number.at(0).item()) == (dtype, member.value)


def test_the_name_of_an_unused_operator_is_free(files):
    def graph():
        fn.readers.file(files=files[:1], name="reader"), fn.external_source(name="fed")
        return fn.readers.numpy(files=files, name="reader"), fn.external_source(name="fed")

    pipe = pipeline_of(graph, prefetch_queue_depth=1)
    assert pipe.epoch_size("reader") == 2
    assert pipe.run(fed=np.ones(2))[1].as_array().tolist() == [1, 1]


class Late(Pipeline):
    def __init__(self):
        self.errors, self.timeout = ["mine"], "soon"
        super().__init__(2, 1, py_num_workers=None, py_start_method=None)
        self.on_error = print

    def define_graph(self):
        return image()


def test_a_subclass_may_use_the_names_that_dali_lacks():
    pipe = Late()
    assert (pipe.errors, pipe.timeout, pipe.on_error, pipe.max_errors) == (["mine"], "soon", print, None)
    with pytest.raises(AttributeError, match="cannot be set"):
        Pipeline(1).timeout = 5


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda pipe: pickle.loads(pickle.dumps(pipe))])
def test_a_pipeline_can_be_copied_until_it_is_defined(duplicate):
    original = Late()
    pipe = duplicate(original)
    pipe.schedule_run()
    assert type(pipe.share_outputs()) is tuple
    assert (pipe._built, original._built) == (True, False)
    assert pipe.seed != original.seed and duplicate(Pipeline(1, seed=5)).seed == 5
    with pytest.raises(TypeError, match="once its graph is defined"):
        duplicate(pipe)
    pipe._shutdown()
    assert not pipe._built


def test_debug_false_and_a_name_of_one_letter():
    assert list(next(DALIGenericIterator(pipeline_of(image, debug=False), "x"))[0]) == ["x"]
