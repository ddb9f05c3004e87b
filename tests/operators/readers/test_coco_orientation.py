"""Each image has a white block where its box and mask were drawn."""

import io
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps, PngImagePlugin
from support.mutations import mutations
from support.pipelines import run

from stoker import _codecs
from stoker import dynamic as ndd
from stoker._data.batch import Batch
from stoker._operators.readers.coco.orientation_tags import clear_orientation, read_orientations
from stoker.errors import SampleError

devices = pytest.mark.parametrize("device", ["cpu", "gpu"])
frames = pytest.mark.parametrize("frame", ["stored", "upright"])
EVERY_TURN = [*((turn, 64, 48) for turn in range(1, 9)), (6, 48, 48), (7, 48, 48)]
XMP = '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:Description tiff:Orientation="%d"/></x:xmpmeta>'


def encode(pixels, turn, form):
    exif, text, file = Image.Exif(), PngImagePlugin.PngInfo(), io.BytesIO()
    exif[274], exif.endian = turn, "<" if turn % 2 else ">"
    text.add_itxt("XML:com.adobe.xmp", XMP % turn, zip=True)
    tags = {"pnginfo": text} if form == "PNG with XMP" else {"exif": exif}
    Image.fromarray(pixels).convert("RGB").save(file, form.split()[0], **tags)
    return file.getvalue()


def write(folder, shapes, frame, form="JPEG", listed=lambda width, height: (width, height)):
    """Gives the reader's arguments, and the pixels that were labelled."""
    images, annotations, seen = [], [], []
    for number, (turn, width, height) in enumerate(shapes):
        pixels = np.zeros((height, width), np.uint8)
        pixels[8:24, :16] = 255
        (folder / f"{number}.img").write_bytes(encode(pixels, turn, form))
        if frame == "upright":
            pixels = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(encode(pixels, turn, "PNG")))))[..., 0]
        x, y, right, bottom = Image.fromarray(pixels == 255).getbbox()
        size = dict(zip(("width", "height"), listed(*pixels.shape[::-1]), strict=False))
        images.append({"id": number, "file_name": f"{number}.img", **size})
        shape = {"bbox": [x, y, right - x, bottom - y], "segmentation": [[x, y, right, y, right, bottom, x, bottom]]}
        annotations.append({"image_id": number, "category_id": 1, **shape})
        seen.append(pixels)
    (folder / "a.json").write_text(
        json.dumps({"images": images, "annotations": annotations, "categories": [{"id": 1}]})
    )
    return {"file_root": folder, "annotations_file": folder / "a.json"}, seen


def decoded(arguments, count, device="cpu", batches=1, **decoder):
    def graph(api):
        files, *others = api.fn.readers.coco(**arguments)
        return api.fn.decoders.image(files, device=api.decoder_device, **decoder), *others

    return [output.samples for output in run(graph, batch_size=count, device=device, batches=batches)]


def assert_seen(images, seen):
    for image, pixels in zip(images, seen, strict=True):
        np.testing.assert_array_equal(image[..., 0] > 180, pixels == 255)


@devices
@frames
def test_images_agree_with_boxes_and_masks(tmp_path, frame, device):
    arguments, seen = write(tmp_path, EVERY_TURN, frame)
    on_disk = (tmp_path / "5.img").read_bytes()
    options = {"pixelwise_masks": True, "ratio": True, "ltrb": True}
    images, boxes, _, masks = decoded(arguments | options, len(seen), device, batches=2)
    assert_seen(images, seen * 2)
    for image, box, mask in zip(images, boxes, masks, strict=True):
        np.testing.assert_array_equal(mask[..., 0] == 1, image[..., 0] > 180)
        block = Image.fromarray(image[..., 0] > 180)
        assert (box[0] * (block.size * 2)).round().tolist() == list(block.getbbox())
    assert (tmp_path / "5.img").read_bytes() == on_disk


@devices
@frames
def test_a_cropping_decoder_finds_the_box(tmp_path, frame, device):
    arguments, seen = write(tmp_path, EVERY_TURN, frame)

    def graph(api):
        files, boxes, _ = api.fn.readers.coco(**arguments, ratio=True)
        return api.fn.decoders.image_slice(files, boxes[0, :2], boxes[0, 2:], device=api.decoder_device)

    for crop in run(graph, batch_size=len(seen), device=device)[0].samples:
        assert crop.shape == (16, 16, 3) and crop.min() > 180


@devices
@frames
def test_dynamic_mode(tmp_path, frame, device):
    arguments, seen = write(tmp_path, EVERY_TURN, frame)
    reader = ndd.readers.COCO(**arguments)
    for _ in range(3):  # a reader learns to read headers ahead for the GPU
        batches = [ndd.decoders.image(files, device=device).cpu() for files, *_ in reader.next_epoch(batch_size=5)]
        assert_seen([np.asarray(image) for batch in batches for image in batch], seen)
    for files, *_ in ndd.readers.COCO(**arguments).next_epoch(batch_size=len(seen), capture=True):
        assert_seen(map(np.asarray, ndd.decoders.image(files, device=device).cpu()), seen)
    assert_seen([np.asarray(ndd.decoders.image(file, device=device).cpu()) for file, *_ in reader.next_epoch()], seen)


@frames
@pytest.mark.parametrize("form", ["PNG", "PNG with XMP", "TIFF", "WEBP", "AVIF"])
def test_other_formats(tmp_path, frame, form):
    arguments, seen = write(tmp_path, EVERY_TURN, frame, form)
    assert_seen(decoded(arguments, len(seen))[0], seen)


@pytest.mark.parametrize("form", ["JPEG", "PNG"])
def test_other_decoders_see_the_image_as_it_was_labelled(tmp_path, form):
    arguments, seen = write(tmp_path, EVERY_TURN, "stored", form)
    files = [np.asarray(file).tobytes() for file, *_ in ndd.readers.COCO(**arguments).next_epoch()]
    assert_seen([np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(file)))) for file in files], seen)


@frames
def test_preprocessed_annotations(tmp_path, frame):
    arguments, seen = write(tmp_path, EVERY_TURN, frame)
    saving = {"save_preprocessed_annotations": True, "save_preprocessed_annotations_dir": tmp_path / "saved"}
    decoded(arguments | saving | {"ratio": True}, 1)
    arguments = {"file_root": tmp_path, "preprocessed_annotations": tmp_path / "saved"}
    assert_seen(decoded(arguments, len(seen))[0], seen)
    (tmp_path / "saved" / "widths.dat").unlink()  # as DALI saves them
    assert_seen(decoded(arguments | {"labelled_as": frame}, len(seen))[0], seen)


@frames
def test_images_that_were_scaled_after_labelling(tmp_path, frame):
    arguments, seen = write(tmp_path, EVERY_TURN, frame, listed=lambda width, height: (width * 3, height * 3))
    assert_seen(decoded(arguments, len(seen))[0], seen)


@pytest.mark.parametrize("shapes", [EVERY_TURN, [(3, 64, 48), (6, 48, 48)]], ids=["known", "unknown"])
def test_a_program_that_turns_nothing_gets_the_stored_pixels(tmp_path, shapes):
    arguments, seen = write(tmp_path, shapes, "stored")
    assert_seen(decoded(arguments, len(seen), adjust_orientation=False)[0], seen)
    files, *_ = ndd.readers.COCO(**arguments)(batch_size=len(seen))
    assert_seen(map(np.asarray, ndd.decoders.image(files, adjust_orientation=False)), seen)


@frames
@pytest.mark.parametrize(
    ("shape", "listed", "why"),
    [
        ((3, 64, 48), lambda *size: size, "the same either way"),
        ((6, 48, 48), lambda *size: size, "the same either way"),
        ((6, 64, 48), lambda *size: (), "no 'width' and 'height'"),
        ((6, 64, 48), lambda *size: (200, 100), "64x48 as stored, but listed as 200x100"),
    ],
    ids=range(4),
)
def test_a_turn_that_nothing_explains_is_refused(tmp_path, frame, shape, listed, why):
    arguments, seen = write(tmp_path, [(1, 64, 48), shape], frame, listed=listed)
    message = rf"1\.img.*{why}.*labelled_as"
    with pytest.raises(SampleError, match=message):
        decoded(arguments, 2)
    with pytest.raises(SampleError, match=message):
        ndd.decoders.image(ndd.readers.COCO(**arguments)(batch_size=2)[0]).evaluate()
    with pytest.raises(SampleError, match=message):
        [ndd.decoders.image(file).evaluate() for file, *_ in ndd.readers.COCO(**arguments).next_epoch()]
    assert_seen(decoded(arguments | {"labelled_as": frame}, 2)[0], seen)


def test_a_mixed_set_settles_only_what_its_sizes_tell_and_refuses_the_rest(tmp_path):
    shapes = [(6, 64, 48), (8, 64, 48), (3, 64, 48)]
    arguments, stored = write(tmp_path, shapes, "stored")
    first = json.loads((tmp_path / "a.json").read_text())
    _, upright = write(tmp_path, shapes, "upright")
    second = json.loads((tmp_path / "a.json").read_text())
    (tmp_path / "a.json").write_text(json.dumps({key: first[key][:1] + second[key][1:] for key in first}))
    assert_seen(decoded(arguments, 2)[0], [stored[0], upright[1]])
    with pytest.raises(SampleError, match=r"2\.img.*do not settle it"):
        decoded(arguments, 3)


def test_boxes_that_contradict_the_listed_size_are_refused(tmp_path):
    arguments, _ = write(tmp_path, [(8, 64, 48)], "upright", listed=lambda width, height: (height, width))
    with pytest.raises(SampleError, match="its boxes fit only the upright one"):
        decoded(arguments, 1)


def test_swapped_sizes_without_a_tag_fail_only_where_they_are_used(tmp_path):
    arguments, seen = write(tmp_path, [(1, 64, 48)], "stored", listed=lambda width, height: (height, width))
    assert_seen(decoded(arguments, 1)[0], seen)
    with pytest.raises(SampleError, match=r"0\.img.*64x48 but listed as 48x64"):
        decoded(arguments | {"ratio": True}, 1)


def test_ordinary_files_come_unchanged_and_take_no_python_codec(tmp_path, monkeypatch):
    arguments, _ = write(tmp_path, [(turn, 64, 48) for turn in (1, 1, 6, 8)], "upright")
    Image.new("RGB", (64, 48)).save(tmp_path / "0.img", "PNG")
    monkeypatch.setattr(_codecs, "read_header", None)
    files, *_ = run(lambda api: api.fn.readers.coco(**arguments), batch_size=4)
    assert [file.tobytes() for file in files.samples] == [(tmp_path / f"{i}.img").read_bytes() for i in range(4)]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_doubted_image_can_be_skipped(tmp_path):
    arguments, seen = write(tmp_path, [(1, 64, 48), (3, 64, 48), (1, 48, 48)], "stored")

    def graph(api):
        return api.fn.decoders.image(api.fn.readers.coco(**arguments)[0])

    assert_seen(run(graph, batch_size=3, on_error="skip")[0].samples, seen[::2])


@settings(max_examples=200, deadline=None)
@given(st.one_of(mutations(encode(np.zeros((2, 3), np.uint8), 6, form)) for form in ("JPEG", "PNG", "WEBP")))
def test_clearing_a_mutated_file_keeps_its_size(contents):
    file = np.frombuffer(bytearray(contents), np.uint8)
    ((orientation, *size),) = read_orientations(Batch.from_samples([file])).tolist()
    if orientation > 1 and clear_orientation(file):
        assert read_orientations(Batch.from_samples([file])).tolist() == [[1, *size]]
