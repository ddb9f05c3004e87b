"""The commonest slips between a reader and a decoder get their remedy."""

import numpy as np
import pytest

import stoker.dynamic as ndd


@pytest.mark.parametrize("decoder", ["image", "audio", "video", "numpy"])
def test_labels_in_place_of_files(decoder):
    with pytest.raises(TypeError, match=r"the bytes of .* files.*unpack its outputs"):
        decoded = getattr(ndd.decoders, decoder)(ndd.batch(np.int32([[0], [1]])))
        (decoded[0] if isinstance(decoded, tuple) else decoded).evaluate()


def test_files_in_place_of_images():
    with pytest.raises(ValueError, match="decode them first"):
        ndd.resize(np.zeros(100, np.uint8), size=[8, 8]).evaluate()
