import io
import json

import numpy as np
import pytest
from PIL import Image
from support.check import check_operator
from support.pipelines import Data, run
from support.samples import assert_refused, calling, ints, noise

import stoker.dynamic as ndd
from stoker import fn, types
from stoker.auto_aug import augmentations, rand_augment
from stoker.pipeline.experimental import pipeline_def

CLASSES = np.array([0, 40, 120, 250], np.uint8)
MASKS = [CLASSES[noise(shape, seed=seed) % 4] for seed, shape in enumerate([(12, 15), (14, 10)])]
GRID = np.indices((9, 9), np.float32) * np.float32(0.7)


def as_file(ids):
    image, file = Image.fromarray(ids), io.BytesIO()
    image.putpalette(noise(768).tobytes())
    image.save(file, "PNG")
    return file.getvalue()


FILES = list(map(as_file, MASKS))
decoded = calling("decoders.image", palette_indices=True)
SAMPLERS = {
    "resize": {"size": [19, 7]},
    "random_resized_crop": {"size": [9, 17], "seed": 1},
    "resize_crop_mirror": {"resize_shorter": 17, "crop": [9, 9], "mirror": 1},
    "tensor_resize": {"sizes": [19, 7], "axes": [0, 1]},
    "rotate": {"angle": 25},
    "warp_affine": {"matrix": [0.7, 0.2, 0, 0.1, 0.6, 1]},
    "experimental.warp_perspective": {"matrix": [0.7, 0.2, 0, 0.1, 0.6, 1, 0.01, 0, 1]},
    "water": {"ampl_x": 1.5, "ampl_y": 1.5},
}


@pytest.mark.parametrize("name", SAMPLERS)
def test_ids_are_sampled_by_nearest_and_other_filters_are_refused(name):
    def graph(**arguments):
        return lambda api, files: calling(name, **SAMPLERS[name], **arguments)(api, decoded(api, files))

    (found,) = check_operator(graph(), FILES, dali=None, empty=False)
    nearest = calling(name, **SAMPLERS[name], interp_type=types.INTERP_NN)
    (expected,) = run(nearest, Data([mask[..., None] for mask in MASKS], "HWC"))
    for ours, theirs in zip(found.samples, expected.samples, strict=True):
        np.testing.assert_array_equal(ours, theirs)
        assert np.isin(ours, CLASSES).all()
    assert_refused(graph(interp_type=types.INTERP_LINEAR), FILES, saying="class ids.*Leave 'interp_type' out")


def test_resizing_equals_pillows_nearest():
    def reference(file):
        return np.array(Image.open(io.BytesIO(file)).resize((30, 42), Image.NEAREST))[..., None]

    def graph(api, files):
        return fn.resize(decoded(api, files), size=[42, 30])

    check_operator(graph, FILES[1:], reference=reference, dali=None, empty=False)


def test_every_way_to_name_a_filter_is_checked():
    def remapped(**arguments):
        maps = [types.Constant(GRID[1]), types.Constant(GRID[0])]
        return lambda api, files: fn.experimental.remap(decoded(api, files), *maps, **arguments)

    def resized(api, files, filters):
        return fn.resize(decoded(api, files), size=[7, 19], min_filter=filters)

    assert np.isin(run(remapped(), FILES)[0].samples, CLASSES).all()
    assert_refused(remapped(interp=types.INTERP_CUBIC), FILES, saying="Leave 'interp' out")
    assert np.isin(run(resized, FILES, ints(0, 0))[0].samples, CLASSES).all()
    assert_refused(resized, FILES, ints(0, 1), saying="Leave 'min_filter' out")


KEEPING = {
    "crop": lambda mask: fn.crop(mask, crop=[8, 8]),
    "padded crop": lambda mask: fn.crop(mask, crop=[16, 16], out_of_bounds_policy="pad"),
    "flip": fn.flip,
    "moves": lambda mask: mask.cpu().gpu(),
    "cast": lambda mask: fn.cast(mask, dtype=types.FLOAT),
    "wide cast": lambda mask: fn.cast(mask, dtype=types.INT64),
    "resize": lambda mask: fn.resize(mask, size=[20, 20]),
    "rotate": lambda mask: fn.rotate(mask, angle=10),
    "slice": lambda mask: fn.slice(mask, start=[1, 1], shape=[8, 8]),
    "index": lambda mask: mask[1:, :, 0],
    "pad": fn.pad,
    "transpose": lambda mask: fn.transpose(mask, perm=[2, 0, 1]),
    "squeeze": lambda mask: fn.squeeze(mask, axes=2),
    "cat": lambda mask: fn.cat(mask, mask),
    "mirror": lambda mask: fn.crop_mirror_normalize(mask, mirror=1),
    "arithmetic": lambda mask: (mask + 1) * (mask != 250) - (mask != 250),
    "comparison": lambda mask: fn.cast((mask == 40) * 120, dtype=types.UINT8),
    "random scalar": lambda mask: mask * fn.random.coin_flip(probability=1),
    "constant array": lambda mask: fn.crop(mask, crop=[8, 8]) * types.Constant(np.ones((8, 8, 1), np.uint8)),
    "function": lambda mask: fn.python_function(mask.cpu(), function=np.copy, output_layouts="HWC"),
    "table": lambda mask: fn.lookup_table(mask, keys=[40, 120], values=[250, 40]),
}


@pytest.mark.parametrize("step", KEEPING)
@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_ids_stay_ids(step, device):
    (found,) = run(lambda api, files: fn.resize(KEEPING[step](decoded(api, files)), size=[23, 7]), FILES, device=device)
    assert np.isin(found.samples, CLASSES).all()


@pytest.mark.parametrize(
    "step",
    [
        lambda mask: mask / 255,
        lambda mask: fn.gaussian_blur(mask, sigma=1.0) * (mask > 0),
        lambda mask: fn.gaussian_blur(mask, sigma=1.0) * mask,
        lambda mask: fn.python_function(mask, function=np.float32, output_layouts="HWC"),
        lambda mask: fn.python_function(mask, mask / 1, function=lambda a, b: a, output_layouts="HWC"),
        lambda mask: fn.cast(mask == 40, dtype=types.FLOAT),
        lambda mask: fn.one_hot(mask[:, :, 0], num_classes=41, axis_name="C"),
        lambda mask: fn.crop_mirror_normalize(mask, std=255),
        lambda mask: fn.lookup_table(mask, keys=[40], values=[0.5]),
        lambda mask: mask * types.Constant(np.uint8([1, 2, 3])),
    ],
)
def test_what_is_computed_from_ids_may_be_blended(step):
    def graph(api, files):
        mask = decoded(api, files)
        values = step(mask)
        blended = fn.resize(values, size=[23, 7], interp_type=types.INTERP_LINEAR)
        return values, blended, fn.resize(mask, size=[23, 7])

    values, blended, ids = run(graph, FILES)
    assert not np.isin(blended.samples[0], values.samples[0]).all()
    assert np.isin(ids.samples, CLASSES).all()


@pytest.mark.parametrize("debug", [False, True])
def test_ids_pass_through_a_conditional(debug):
    @pipeline_def(batch_size=2, num_threads=1, seed=1, enable_conditionals=True, debug=debug)
    def pipeline():
        files = fn.external_source(lambda: [np.frombuffer(file, np.uint8) for file in FILES])
        mask = fn.decoders.image(files, palette_indices=True)
        if mask.shape()[0] == 12:
            mask = fn.rotate(mask, angle=20)
        return fn.resize(mask, size=[23, 7])

    assert np.isin(pipeline().run()[0].as_array(), CLASSES).all()


@pytest.mark.parametrize("device", ["cpu", "gpu"])
@pytest.mark.parametrize("settle", [lambda data: data, ndd.Batch.evaluate, ndd.batch, lambda data: data.tensors[1]])
def test_dynamic_mode(device, settle):
    files = ndd.batch([np.frombuffer(file, np.uint8) for file in FILES])
    masks = settle(ndd.flip(ndd.decoders.image(files, palette_indices=True, device=device)))
    assert np.isin(np.asarray(ndd.resize(masks.gpu(), size=[23, 7]).cpu()), CLASSES).all()
    with pytest.raises(ValueError, match="class ids"):
        ndd.rotate(masks, angle=5, interp_type=types.INTERP_LINEAR).evaluate()


def test_ids_survive_regrouping_in_dynamic_mode():
    mask = ndd.decoders.image(np.frombuffer(FILES[0], np.uint8), palette_indices=True)
    masks = ndd.as_batch(ndd.as_tensor(ndd.batch([mask, mask])))
    assert np.isin(np.asarray(ndd.resize(masks, size=[23, 7])), CLASSES).all()


def test_automatic_augmentation_warps_ids_by_nearest():
    def graph(api, files):
        warps = [augmentations.rotate, augmentations.shear_x]
        return rand_augment.apply_rand_augment(warps, decoded(api, files), n=2, m=20, fill_value=0)

    assert all(np.isin(sample, CLASSES).all() for sample in run(graph, FILES)[0].samples)


def test_cocos_painted_masks_are_ids(tmp_path):
    (tmp_path / "a.png").write_bytes(FILES[0])
    triangle = {"id": 1, "image_id": 1, "category_id": 40, "bbox": [1, 1, 9, 9], "segmentation": [[1, 1, 10, 1, 1, 10]]}
    listed = {"id": 1, "file_name": "a.png", "width": 15, "height": 12}
    coco = {"images": [listed], "categories": [{"id": 40}], "annotations": [triangle]}
    (tmp_path / "a.json").write_text(json.dumps(coco))

    def graph(api):
        paths = {"file_root": tmp_path, "annotations_file": tmp_path / "a.json"}
        return fn.resize(fn.readers.coco(**paths, pixelwise_masks=True, avoid_class_remapping=True)[3], size=[23, 7])

    assert set(np.unique(run(graph, batch_size=1)[0].samples)) == {0, 40}
