"""The image classification job: one seed gives the same bytes however and wherever it runs."""

import hashlib

import numpy as np
import pytest
from support.photos import CLASSES, train, write_photos
from support.pipelines import environment

from stoker import types
from stoker.tensors import TensorListCPU, TensorListGPU

DEVICES = pytest.mark.parametrize("device", ["cpu", "gpu"])


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return write_photos(tmp_path_factory.mktemp("photos"))


def digest(photos, batches=6, **options):
    """Six batches are two and a half epochs."""
    with train(photos, **options) as pipe:
        arrays = [output.as_array() for _ in range(batches) for output in pipe.run()]
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16]


@pytest.fixture(scope="module")
def expected(photos):
    return digest(photos, num_threads=1, exec_async=False)


@DEVICES
def test_the_bytes_are_the_same_on_every_machine_and_in_every_release(photos, device):
    inputs = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(photos.glob("*/*")))).hexdigest()[:16]
    assert inputs == "c4307a97c8f3ea6f", "Pillow encoded the test's files differently"
    assert digest(photos, batches=3, device=device, size=224) == "4609c4b1d7d85d5f"


@DEVICES
@pytest.mark.parametrize(
    "options",
    [
        {"num_threads": 1},
        {"num_threads": 7},
        {"num_threads": 20},
        {"prefetch_queue_depth": 1},
        {"prefetch_queue_depth": 5, "num_threads": 3},
        {"prefetch_queue_depth": {"cpu_size": 3, "gpu_size": 1}},
        {"exec_pipelined": False},
    ],
    ids=str,
)
def test_threads_and_prefetching_change_nothing(photos, expected, device, options):
    assert digest(photos, device=device, **options) == expected


@DEVICES
@pytest.mark.parametrize(
    "variables",
    [
        {"DALI_OPTIMIZE_GRAPH": 0},
        {"DALI_ENABLE_CSE": 0},
        {"STOKER_INSTRUCTION_SET": "portable"},
        {"STOKER_INSTRUCTION_SET": "portable", "DALI_OPTIMIZE_GRAPH": 0},
    ],
    ids=str,
)
def test_rewrites_and_instruction_sets_change_nothing(photos, expected, device, variables):
    with environment(**variables):
        assert digest(photos, device=device) == expected


def test_other_seeds_give_other_bytes(photos, expected):
    assert len({expected, digest(photos, seed=2), digest(photos, seed=None), digest(photos, seed=-1)}) == 4


def test_a_drawn_seed_can_be_read_back_to_repeat_the_run(photos):
    with train(photos, seed=None) as first, train(photos, seed=first.seed) as second:
        np.testing.assert_array_equal(first.run()[0].as_array(), second.run()[0].as_array())


@DEVICES
def test_each_image_comes_with_its_own_label(photos, device):
    with train(photos, device, batch_size=12) as pipe:
        images, labels = pipe.run()
    assert type(images) is (TensorListGPU if device == "gpu" else TensorListCPU)
    assert (images.dtype, images.layout(), images.shape()) == (types.FLOAT16, "CHW", [(3, 32, 32)] * 12)
    names = [image.source_info() for image in images]
    assert len(set(names)) == 12
    assert labels.as_array().tolist() == [[CLASSES.index(name.split("/")[0])] for name in names]


def test_a_repeated_file_gets_a_new_crop(photos):
    with train(photos, batch_size=36) as pipe:
        assert len({image.tobytes() for image in pipe.run()[0].as_array()}) == 36


def test_the_pytorch_iterator_gives_what_run_gives(photos):
    pytest.importorskip("torch")
    from stoker.plugin.pytorch import DALIClassificationIterator

    batches = list(DALIClassificationIterator(train(photos), reader_name="reader"))
    assert len(batches) == 3
    with train(photos) as pipe:
        for (batch,) in batches:
            images, labels = pipe.run()
            np.testing.assert_array_equal(batch["data"].numpy(), images.as_array())
            np.testing.assert_array_equal(batch["label"].numpy(), labels.as_array())
