"""What Jupyter is given for batches, tensors and pipelines."""

import base64
import io
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from support.image_files import save

import stoker.dynamic as ndd
from stoker import Pipeline, fn, pipeline_def

MARKUP = '<b onclick="x">&amp;'
COLOR = np.full((16, 16, 3), [200, 100, 50], np.uint8)


def picture_in(page):
    return np.array(Image.open(io.BytesIO(base64.b64decode(re.search(r'base64,([^"]+)', page)[1]))))


@pipeline_def(batch_size=2)
def thumbnails(root, device):
    files, _ = fn.readers.file(file_root=root, name=MARKUP + "\x01")
    return fn.resize(fn.decoders.image(files, device=device), size=[8, 8])


@pytest.mark.parametrize("device", ["cpu", "mixed"])
def test_batches_and_tensors_draw_themselves_and_names_stay_text(tmp_path, device):
    (tmp_path / f"{MARKUP}.png").write_bytes(save(COLOR, "PNG"))
    with thumbnails(tmp_path, device) as pipe:
        (images,) = pipe.run()
    for shown, width in ((images, 536), (images[0], 272), (images.as_tensor(), 530)):
        page = shown._repr_html_()
        assert picture_in(page).shape[1] == width
        assert (picture_in(page)[100, 100] == [200, 100, 50]).all()
        assert "<b " not in page
    assert "&lt;b onclick=&quot;x&quot;&gt;&amp;amp;.png" in images._repr_html_()


def test_dynamic_mode_and_what_is_no_picture():
    assert (picture_in(ndd.flip(ndd.batch([COLOR], layout="HWC"))._repr_html_())[100, 100] == [200, 100, 50]).all()
    assert "Tensor" in ndd.tensor(COLOR)._repr_html_()
    assert ndd.tensor([1, 2, 3])._repr_html_() is None


def test_a_pipeline_draws_its_graph_without_being_built(tmp_path):
    svg = ElementTree.fromstring(thumbnails(tmp_path / "missing", "cpu")._repr_svg_())
    labels = [text.text for text in svg.findall("{*}text")]
    assert labels == [
        f"fn.readers.file '{MARKUP}\\x01' [cpu]",
        "fn.decoders.image [cpu]",
        "fn.resize [cpu]",
        "output 0",
    ]
    assert [line.get("stroke-width") for line in svg.findall("{*}path")] == [None, "5", None]
    assert Pipeline(1)._repr_svg_() is None
