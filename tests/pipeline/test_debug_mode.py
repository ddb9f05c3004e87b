import numpy as np
import pytest
from pipeline.driving import play, values
from support.photos import write_photos

from stoker import fn
from stoker.errors import StokerError
from stoker.pipeline.experimental import pipeline_def


class Numbers:
    def __iter__(self):
        self.count = 0
        return self

    def __next__(self):
        self.count += 1
        if self.count > 3:
            raise StopIteration
        return np.full((2, 1), self.count)


@pytest.mark.parametrize("device", ["cpu", "mixed"])
def test_gives_the_ordinary_batches_and_shows_them_on_the_way(tmp_path, device):
    root, shown, calls = write_photos(tmp_path / "photos"), [], []

    @pipeline_def(batch_size=2, num_threads=1, seed=4, enable_conditionals=True)
    def pipeline(source, debug):
        numbers = fn.python_function(fn.external_source(source, cycle="raise"), function=lambda x: calls.append(1) or x)
        jpegs, labels = fn.readers.file(file_root=root, random_shuffle=True)
        images = fn.resize(fn.decoders.image_random_crop(jpegs, device=device), size=[6, 6])
        if fn.random.coin_flip():
            images = fn.flip(images)
        if debug:
            shown.append(values([numbers.get(), labels.get(), images.get()]))
        return numbers, labels, images

    seen = play(pipeline(Numbers(), debug=True), "brrrrRrr")
    assert shown == [result[1] for result in seen if isinstance(result, tuple)]
    assert len(calls) == 10
    assert seen == play(pipeline(Numbers(), debug=False), "brrrrRrr")


def test_data_goes_back_in_as_a_batch():
    @pipeline_def(batch_size=2, num_threads=1, debug=True)
    def pipeline():
        data = fn.external_source(name="data").get()
        return fn.cast([np.array(sample) * 2 for sample in data], dtype=np.int32), data

    assert values(pipeline().run(data=np.array([[1], [2]]))) == [[[2], [4]], [[1], [2]]]
    with pytest.raises(StokerError, match="no data was fed"):
        pipeline().run()
    with pytest.raises(StokerError, match="debug mode has no fixed graph"):
        pipeline().serialize()


def test_a_node_has_no_data_otherwise():
    with pytest.raises(TypeError, match="debug=True"):
        fn.random.uniform().get()
