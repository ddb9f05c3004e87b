import contextlib
import gzip
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.check import EXACT, ROUNDING, assert_close, check_operator
from support.pipelines import run, run_dali

from stoker import dynamic as ndd
from stoker.errors import SampleError

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")
FIXTURE = Path(__file__).parents[2] / "fixtures" / "coco-preprocessed-dali-2.4.zip"
SAVED_WITH = {"pixelwise_masks": True, "image_ids": True}


def small_set():
    def annotation(image, category, box, segmentation, crowd=0):
        return {"image_id": image, "category_id": category, "bbox": box, "segmentation": segmentation, "iscrowd": crowd}

    return {
        "info": {"note": 'a "quoted" ] bracket', "nested": [[{}], 1e-3]},
        "images": [
            {"id": 9, "file_name": "a.jpg", "width": 8, "height": 6},
            {"id": 4, "file_name": "b é😀.jpg", "width": 5, "height": 4},
            {"id": 6, "file_name": "c.jpg", "width": 3, "height": 2},
        ],
        "annotations": [
            annotation(9, 3, [1, 1, 4, 4.5], [[1, 1, 5, 1, 5, 5, 1, 5], [6, 0, 8, 0, 8, 2]]),
            annotation(4, 7, [0, 0, 2, 2], {"size": [4, 5], "counts": [1, 2, 2, 3, 12]}, crowd=1),
            annotation(9, 20, [3, 3, 4, 2], [[3, 3, 7, 3, 7, 5, 3, 5]]),
            annotation(9, 7, [0, 0, 0.05, 3], [[0, 0, 1, 0, 1, 3]]),
            annotation(4, 3, [3, 0, 2, 3], {"size": [4, 5], "counts": "=21O2"}, crowd=1),
        ],
        "categories": [{"id": 7, "name": "cat"}, {"id": 3}, {"id": 20}],
    }


@pytest.fixture
def reader(tmp_path):
    """Writes a data set, or the given bytes beside the small one's images, and gives a graph that reads it."""

    def write(contents=None, **options):
        contents = contents or small_set()
        is_raw = isinstance(contents, bytes)
        for image in (small_set() if is_raw else contents)["images"]:
            (tmp_path / image.get("file_name", "none")).write_text(image.get("file_name", ""))
        (tmp_path / "set.json").write_bytes(contents if is_raw else json.dumps(contents).encode())
        source = {} if "preprocessed_annotations" in options else {"annotations_file": str(tmp_path / "set.json")}
        return lambda api: tuple(api.fn.readers.coco(file_root=str(tmp_path), **source, **options))

    return write


def read(graph, count=3):
    return run(graph, batch_size=count)


def lists(data):
    return [sample.tolist() for sample in data.samples]


def test_every_output(reader):
    files, boxes, labels, masks, ids = check_operator(reader(**SAVED_WITH), batch_size=3, dali=EXACT)
    assert [bytes(file).decode() for file in files.samples] == ["b é😀.jpg", "c.jpg", "a.jpg"]
    assert lists(boxes) == [[[0, 0, 2, 2], [3, 0, 2, 3]], [], [[1, 1, 4, 4.5], [3, 3, 4, 2]]]
    assert (lists(labels), lists(ids)) == ([[1, 2], [], [2, 3]], [[4], [6], [9]])
    assert masks.samples[0][..., 0].tolist() == [[0, 0, 0, 0, 2], [1, 1, 0, 2, 0], [1, 1, 0, 2, 0], [0, 1, 0, 0, 0]]
    assert masks.samples[2][3, :, 0].tolist() == [0, 2, 2, 3, 3, 3, 3, 0]


@pytest.mark.parametrize(
    "options",
    [
        {"polygon_masks": True, "ratio": True, "ltrb": True, "size_threshold": 0.0},
        {"masks": True, "save_img_ids": True},
        {"skip_empty": True, "include_iscrowd": False, "avoid_class_remapping": True},
        {"images": ["a.jpg", "c.jpg", "a.jpg"], "polygon_masks": True, "size_threshold": 3.0},
        {"pixelwise_masks": True, "ratio": True},
        {"num_shards": 2, "shard_id": 1, "pad_last_batch": True},
    ],
    ids=str,
)
def test_arguments_against_dali(reader, options):
    pytest.importorskip("nvidia.dali")
    assert_close(read(reader(**options), 4), run_dali(reader(**options), batch_size=4), ROUNDING)


def test_random_polygons_are_painted_as_in_dali(reader):
    pytest.importorskip("nvidia.dali")
    rng, contents = np.random.default_rng(0), small_set()
    contents["images"] = [{"id": i, "file_name": f"{i}", "width": 40, "height": 30} for i in range(60)]
    contents["annotations"] = [
        {
            "image_id": i % 60,
            "category_id": int(rng.choice([7, 3, 20])),
            "bbox": [0, 0, 1, 1],
            "segmentation": [
                rng.uniform(-8, 48, 2 * rng.integers(3, 8)).round(i % 3).tolist() for _ in range(1 + i % 2)
            ],
        }
        for i in range(100)
    ]
    graph = reader(contents, pixelwise_masks=True)
    ours, theirs = (np.array(outputs[3].samples) for outputs in (read(graph, 60), run_dali(graph, batch_size=60)))
    # Where labels overlap in an image's last pixels, DALI may keep the smaller. Elsewhere it keeps the larger.
    np.testing.assert_array_equal(ours[:, :, :-1], theirs[:, :, :-1])
    assert (ours >= theirs).all() and ((ours > 0) == (theirs > 0)).all()


def test_dynamic_mode(reader, tmp_path):
    reader()
    source = ndd.readers.COCO(file_root=tmp_path, annotations_file=tmp_path / "set.json")
    ((_, _, labels),) = source.next_epoch(batch_size=3)
    assert [np.asarray(sample).tolist() for sample in labels] == [[1, 2], [], [2, 3]]


def replacing(old, new):
    def spell(text):
        assert old in text
        return text.replace(old, new).encode()

    return spell


@pytest.mark.parametrize(
    "spell",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: gzip.compress(text.encode()),
        lambda text: json.dumps(json.loads(text), indent="\t", sort_keys=True, ensure_ascii=False).encode(),
        replacing('"iscrowd": 0', '"iscrowd": false, "area": NaN, "other": -Infinity'),
        replacing('"iscrowd": 1', '"iscrowd": true'),
        replacing('"iscrowd": 0', '"iscrowd": null'),
        replacing('"image_id": 9', '"image_id": "9"'),
        replacing('"category_id": 3', '"category_id": 3.0'),
        replacing('"width": 8', '"width": "8"'),
        replacing("4.5", "45e-1"),
        replacing("[[3, 3, 7, 3, 7, 5, 3, 5]]", "[3, 3, 7, 3, 7, 5, 3, 5]"),
    ],
)
def test_other_spellings_read_the_same(reader, spell):
    options = {"include_iscrowd": False, "ratio": True, **SAVED_WITH}
    expected = read(reader(**options))
    assert_close(read(reader(spell(json.dumps(small_set())), **options)), expected)


@pytest.mark.parametrize(
    ("ids", "dtype"), [([2**40 + 1, -5, 2**40], "i8"), ([2**64 - 1, 1, 2**64 - 2], "u8"), (["b-2", "007", 7], "u1")]
)
def test_wide_and_text_ids(reader, tmp_path, ids, dtype):
    contents, new = small_set(), dict(zip([9, 4, 6], ids, strict=True))
    for entries, key in ((contents["images"], "id"), (contents["annotations"], "image_id")):
        for entry in entries:
            entry[key] = new[entry[key]]
    saving = {"save_preprocessed_annotations": True, "save_preprocessed_annotations_dir": tmp_path / "saved"}
    outputs = read(reader(contents, image_ids=True, **saving))
    assert lists(outputs[2]) == [[1, 2], [], [2, 3]]
    assert outputs[3].samples[0].dtype == dtype
    assert lists(outputs[3]) == [list(str(new[old]).encode()) if dtype == "u1" else [new[old]] for old in (4, 6, 9)]
    assert_close(read(reader(preprocessed_annotations=tmp_path / "saved", image_ids=True)), outputs)


def test_a_test_set_has_no_annotations(reader):
    _, boxes, labels, polygons, vertices = read(reader({"images": small_set()["images"]}, polygon_masks=True))
    assert [data.samples[0].shape for data in (boxes, labels, polygons, vertices)] == [(0, 4), (0,), (0, 3), (0, 2)]


def test_annotations_of_unlisted_images_give_a_warning(reader):
    contents = small_set()
    del contents["images"][1]
    with pytest.warns(UserWarning, match=r"2 annotation.*annotations\[1\] has the image_id 4"):
        assert lists(read(reader(contents), 2)[2]) == [[], [2, 3]]


def with_boxes(boxes, size=(640, 480), **fields):
    image = {"id": 1, "file_name": "a.jpg", **dict(zip(("width", "height"), size, strict=False))}
    annotations = [{"image_id": 1, "category_id": 1, "bbox": box, **fields} for box in np.asarray(boxes).tolist()]
    return {"images": [image], "annotations": annotations, "categories": [{"id": 1}]}


CORNERS = np.sort(np.random.default_rng(0).uniform(0, (640, 480), (50, 2, 2)), axis=1).reshape(-1, 4).round()
BOXES = np.c_[CORNERS[:, :2], np.maximum(CORNERS[:, 2:] - CORNERS[:, :2], 1)]
FRACTIONS = BOXES / (640, 480, 640, 480)


@pytest.mark.parametrize(
    ("contents", "form"),
    [
        (with_boxes(FRACTIONS), "fractions"),
        (with_boxes([[0.25, 0.25, 0.5, 0.5]], size=()), "fractions"),
        (with_boxes([*BOXES, *FRACTIONS[:12]]), r"fractions.*annotations\[50\]"),
        (with_boxes(CORNERS), "corners"),
        (with_boxes([[400, 300, 600, 450]]), r"corners.*annotations\[0\] has \[400, 300, 600, 450\].* 640x480"),
        (with_boxes([[10, 20, 110, 70]], area=5000), "corners"),
    ],
    ids=range(6),
)
def test_boxes_in_another_form_are_refused(reader, contents, form):
    with pytest.raises(ValueError, match=rf"set\.json.*look like {form}.*check_boxes=False"):
        read(reader(contents, ratio=True, ltrb=True))
    boxes = read(reader(contents, check_boxes=False, size_threshold=0))[1].samples[0]
    np.testing.assert_array_equal(boxes, np.float32([entry["bbox"] for entry in contents["annotations"]]))


@pytest.mark.parametrize(
    "contents",
    [
        with_boxes(BOXES + np.array([-3, -3, 12, 12])),
        with_boxes([*BOXES, [400, 300, 600, 450], [0.2, 0.3, 0.5, 0.5]]),
        with_boxes([[300, 200, 345, 290], [10, 10, 640, 480]]),
        with_boxes([[0, 0, 640, 480]], area=640 * 480),
        with_boxes([[10, 20, 110, 70]], area=7700),
        with_boxes([[0, 0, 1, 1]] * 20),
        with_boxes([[0.25, 0.25, 0.5, 0.5]], size=(1, 1)),
        with_boxes(BOXES, size=()),
    ],
    ids=range(8),
)
def test_boxes_that_overshoot_or_stray_are_read(reader, contents):
    expected = np.float32([entry["bbox"] for entry in contents["annotations"]])
    np.testing.assert_array_equal(read(reader(contents))[1].samples[0], expected)


def test_a_box_that_was_dragged_backward_is_mended(reader, tmp_path):
    assert lists(read(reader(with_boxes([[7, 5, -4, -2], [7, 5, 4, -2], [-1] * 4])), 1)[1]) == [
        [[3, 3, 4, 2], [7, 3, 4, 2]]
    ]
    arguments = {"file_root": tmp_path, "annotations_file": tmp_path / "set.json"}
    with pytest.raises(ValueError, match="pass check_boxes=False"):
        ndd.readers.COCO(**arguments).set_state(ndd.readers.COCO(**arguments, check_boxes=False).get_state())


def test_an_object_whose_mask_has_no_polygons_is_not_lost(reader):
    contents = small_set()
    contents["annotations"][4]["iscrowd"] = 0
    with pytest.raises(ValueError, match=r"annotations\[4\] has a run-length mask.*pixelwise_masks=True"):
        read(reader(contents, polygon_masks=True))


@pytest.mark.parametrize("written", [b"\\udce9.jpg", b"\xe9.jpg"])
def test_names_that_are_not_utf8(reader, tmp_path, written):
    (tmp_path / "\udce9.jpg").write_text("found")
    graph = reader(json.dumps(small_set()).encode().replace(b"a.jpg", written))
    assert read(graph)[0].samples[2].tobytes() == b"found"


def test_a_fault_far_into_the_file_has_its_own_number(reader):
    contents = small_set()
    contents["annotations"] = [
        *contents["annotations"] * 500,
        {"image_id": 9, "category_id": 3, "bbox": [1, 1, "x", 1]},
    ]
    with pytest.raises(ValueError, match=r"annotations\[2500\]\.bbox\[2\]: expected 'float', got 'str'"):
        read(reader(contents))


def test_names_with_backslashes(reader, tmp_path):
    contents = small_set()
    contents["images"][0]["file_name"] = "JPEGImages\\a.jpg"
    graph = reader(contents)
    assert read(graph)[0].samples[2].tobytes() == b"JPEGImages\\a.jpg"
    (tmp_path / "JPEGImages").mkdir()
    (tmp_path / "JPEGImages\\a.jpg").rename(tmp_path / "JPEGImages/a.jpg")
    assert read(graph)[0].samples[2].tobytes() == b"JPEGImages\\a.jpg"


@pytest.mark.parametrize(
    ("spell", "message"),
    [
        (replacing('"category_id": 20', '"category_id": 21'), r"annotations\[2\] has the category 21"),
        (replacing('"id": 6', '"id": 9'), r"images\[2\] repeats the id 9"),
        (replacing('"bbox": [3, 3, 4, 2], ', ""), r"annotations\[2\] has no 'bbox'"),
        (replacing("[3, 3, 4, 2]", "[3, 3, 4]"), r"annotations\[2\]: 'bbox' must be four numbers"),
        (replacing("4.5", "NaN"), r"annotations\[0\]: a value of 'bbox' must be finite"),
        (replacing("8, 0, 8, 2]", "8, 0, 8]"), "an x and a y"),
        (replacing("3, 12]", "3, 13]"), "total 21"),
        (replacing("=21O2", "=21O!"), "damaged"),
        (replacing('"size": [4, 5]', '"size": [5, 4]'), r"mask of size \[5, 4\]"),
        (replacing('"width": 3, ', ""), r"images\[2\] has no 'width'"),
        (replacing('"width": 3', '"width": 2000000000'), "too large"),
        (lambda text: text[:-30].encode(), "set.json.*cut short"),
        (lambda text: (text + "\n" + text).encode(), "line 2, column 1: there is more text"),
        (lambda text: b"[]", "list of results"),
        (lambda text: text[: text.rindex("}, {") + 1].encode(), "cut short"),
        (replacing('"id": 6,', '\n"id": 6'), "line 2, column 9: Expecting ','"),
        (replacing('"width": 8', '"width": 8.5'), r"images\[0\]\.width: expected 'int"),
        (replacing('"id": 6', '"id": 6.5'), r"images\[2\]: an id must be a whole number"),
        (replacing('"c.jpg"', '""'), r"images\[2\]: 'file_name' must be"),
        (replacing('"iscrowd": 1', '"iscrowd": "yes"'), r"annotations\[1\]: 'iscrowd' must be"),
        (replacing("7, 3, 7, 5", "7, 1e99, 7, 5"), r"annotations\[2\]: a polygon's coordinate must be finite"),
        (replacing("[[3, 3, 7, 3, 7, 5, 3, 5]]", "[3, 3, [7, 3]]"), r"annotations\[2\]: a polygon must be"),
        (replacing("[[{}], 0.001]", "[" * 10**5 + "]" * 10**5), "set.json.*recursion"),
    ],
)
def test_bad_files_name_the_cause(reader, spell, message):
    with pytest.raises(ValueError, match=message):
        read(reader(spell(json.dumps(small_set())), pixelwise_masks=True))


def test_an_unknown_image_name_is_refused(reader):
    with pytest.raises(ValueError, match=r"'images' names 'd\.jpg'"):
        read(reader(images=["a.jpg", "d.jpg"]))


@pytest.mark.parametrize("options", [{}, {"polygon_masks": True}, SAVED_WITH])
@pytest.mark.parametrize("ratio", [False, True])
def test_saved_annotations_are_dalis_byte_for_byte(reader, tmp_path, options, ratio):
    def save(runner, name):
        (tmp_path / name).mkdir()
        saving = {"save_preprocessed_annotations": True, "save_preprocessed_annotations_dir": str(tmp_path / name)}
        outputs = runner(reader(ratio=ratio, **options, **saving), batch_size=3)
        return outputs, {file.name: file.read_bytes() for file in (tmp_path / name).iterdir()}

    outputs, ours = save(run, "ours")
    assert_close(read(reader(preprocessed_annotations=tmp_path / "ours", **options)), outputs)
    pytest.importorskip("nvidia.dali")
    theirs = save(run_dali, "theirs")[1]
    assert theirs.items() <= ours.items() and ours.keys() - theirs.keys() <= {"widths.dat", "heights.dat"}
    assert_close(read(reader(preprocessed_annotations=tmp_path / "theirs", **options)), outputs)


def test_dali_reads_what_we_saved(reader, tmp_path):
    pytest.importorskip("nvidia.dali")
    saving = {"save_preprocessed_annotations": True, "save_preprocessed_annotations_dir": tmp_path / "saved"}
    ours = read(reader(images=["a.jpg", "c.jpg"], **saving))
    assert_close(run_dali(reader(preprocessed_annotations=str(tmp_path / "saved")), batch_size=3), ours)


def test_annotations_that_dali_saved(reader, tmp_path):
    zipfile.ZipFile(FIXTURE).extractall(tmp_path / "saved")
    assert_close(read(reader(preprocessed_annotations=tmp_path / "saved", **SAVED_WITH)), read(reader(**SAVED_WITH)))
    with pytest.raises(ValueError, match="'ratio' does not apply"):
        read(reader(preprocessed_annotations=tmp_path / "saved", ratio=True))
    (tmp_path / "saved" / "labels.dat").write_bytes(b"\xff" * 20)
    with pytest.raises(ValueError, match=r"labels\.dat .* is damaged"):
        read(reader(preprocessed_annotations=tmp_path / "saved"))


@pytest.mark.filterwarnings("ignore:.*passed over")
@settings(max_examples=80, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_mutated_files_are_read_or_refused(reader, tmp_path, data):
    zipfile.ZipFile(FIXTURE).extractall(tmp_path / "saved")
    is_json = data.draw(st.booleans())
    graph = reader(**SAVED_WITH, **{} if is_json else {"preprocessed_annotations": tmp_path / "saved"})
    file = tmp_path / "set.json" if is_json else data.draw(st.sampled_from(sorted((tmp_path / "saved").iterdir())))
    contents = bytearray(file.read_bytes())
    start, patch = data.draw(st.integers(0, len(contents) - 1)), data.draw(st.binary(max_size=2))
    contents[start : start + data.draw(st.sampled_from([len(patch), 1, 9999]))] = patch
    file.write_bytes(contents)
    with contextlib.suppress(ValueError, FileNotFoundError, SampleError):
        _, boxes, labels, *_ = read(graph)
        assert list(map(len, boxes.samples)) == list(map(len, labels.samples))


def test_a_stored_state_opens_when_ids_are_text(reader, tmp_path):
    contents = {
        "annotations": [{"image_id": image, "category_id": "cat", "bbox": [1, 1, 2, 2]} for image in "zbz"],
        "categories": [{"id": "cat"}],
        "images": [{"id": image, "file_name": f"{image}.jpg"} for image in ("b", 5, "a", "z")],
    }
    reader(contents)
    source = ndd.readers.COCO(file_root=tmp_path, annotations_file=tmp_path / "set.json")
    source.set_state(FIXTURE.with_name("coco-reader-state-v1.json").read_text())
    assert [bytes(np.asarray(file)) for file, *_ in source.next_epoch()] == [b"5.jpg", b"a.jpg", b"b.jpg", b"z.jpg"]
