"""Dynamic code behind a pipeline's interface."""

import numpy as np
import pytest
from support.photos import write_photos

import stoker
import stoker.dynamic as ndd
from stoker import fn, pipeline_def
from stoker.errors import InvalidType, InvalidValue, StokerError


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return str(write_photos(tmp_path_factory.mktemp("adapter") / "photos", per_class=3))


@ndd.as_pipeline(batch_size=4)
def flipped(root, device="cpu", capture=False):
    reader = ndd.readers.File(file_root=root, random_shuffle=True, name="r")

    def step(batch_size):
        jpegs, labels = reader(batch_size=batch_size, capture=capture)
        images = ndd.resize(ndd.decoders.image(jpegs, device=device), size=[6, 6])
        return ndd.flip(images, horizontal=ndd.random.coin_flip(batch_size=batch_size)), labels

    return step


def taken(pipe, count=8):
    return [[output.as_cpu().as_array().tolist() for output in pipe.run()] for _ in range(count)]


@pytest.mark.parametrize("options", [{"device": "gpu", "device_id": 0}, {"capture": True}], ids=str)
def test_only_the_seed_decides_the_batches(photos, options):
    assert taken(flipped(photos, seed=1, **options)) == taken(flipped(photos, seed=1)) != taken(flipped(photos, seed=2))


def test_outputs_stay_on_their_device_and_next_gives_batches(photos):
    images, labels = next(flipped(photos, "gpu"))
    assert (type(images), images.device.device_type, labels.device.device_type) == (ndd.Batch, "gpu", "cpu")


def test_it_leaves_the_default_generator_alone(photos):
    before = ndd.random.get_default_rng().get_state()
    taken(flipped(photos), 1)
    assert ndd.random.get_default_rng().get_state() == before


def test_what_needs_a_graph_says_so(photos):
    for use in (lambda pipe: stoker.Loader(pipe, ["x", "y"]), stoker.Pipeline.serialize):
        with pytest.raises(InvalidType, match="needs a graph"):
            use(flipped(photos))
    with pytest.raises(InvalidValue, match="has no on_error"):
        flipped(photos, on_error="skip")
    with pytest.raises(InvalidValue, match=r"no reader 'R', only \['r'\]"):
        flipped(photos).epoch_size("R")


def test_the_checkpoint_of_a_graph_is_refused(photos):
    graph = pipeline_def(lambda: fn.readers.file(file_root=photos))(batch_size=4, enable_checkpointing=True)
    with pytest.raises(InvalidValue, match="belongs to a graph"):
        flipped(photos, checkpoint=graph.checkpoint())


def test_a_subclass_cannot_go_back_to_define_graph():
    class Child(ndd.StepPipeline):
        def define_graph(self):
            return fn.ones()

    with pytest.raises(InvalidType, match="Write define_step"):
        Child(2)


def test_a_source_that_the_pipeline_cannot_see_says_so():
    @ndd.as_pipeline(batch_size=1)
    def hidden():
        sources = [ndd.StepSource([np.ones((1, 1))])]
        return lambda batch_size: sources[0]()

    with pytest.raises(StokerError, match="Keep it in a variable"):
        hidden().run()
