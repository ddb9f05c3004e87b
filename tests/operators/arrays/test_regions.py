"""Reshapes, crops and flips that follow readers.numpy become part of its read."""

import os

import numpy as np
import pytest
from support.pipelines import run

from stoker import _native, types
from stoker._device import transfer
from stoker._operators.arrays.npy_files import NpyFiles
from stoker.errors import SampleError

DEVICES = ["cpu", "gpu"]


def save(folder, arrays):
    for i, array in enumerate(arrays):
        np.save(folder / f"{i}.npy", array)
    return str(folder)


def make(shape, dtype="f4", order="C"):
    return np.asarray(np.random.default_rng(sum(shape)).integers(250, size=shape), dtype, order)


def assert_equal(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_array_equal(ours, theirs.astype(theirs.dtype.newbyteorder("=")), strict=True)


@pytest.fixture
def reads(monkeypatch):
    """The shapes that are asked of the files, and their flips."""
    asked, read = [], NpyFiles.read

    def watched(self, call, anchors, shapes, flipped):
        asked.append((shapes.tolist(), flipped.tolist()))
        return read(self, call, anchors, shapes, flipped)

    monkeypatch.setattr(NpyFiles, "read", watched)
    return asked


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("dtype", "order"), [("f4", "C"), ("u1", "C"), (">i2", "C"), ("f8", "F")])
def test_a_crop_and_flips_are_one_read(tmp_path, reads, device, dtype, order):
    root = save(tmp_path, arrays := [make((2, 9, 40, 33), dtype, order), make((3, 12, 21, 50), dtype)])

    def graph(api):
        volumes = api.fn.reshape(api.fn.readers.numpy(file_root=root, device=api.device), layout="CDHW")
        volumes = api.fn.crop(volumes, crop=[4, 20, 30], crop_pos_x=1.0, crop_pos_y=0.0, crop_pos_z=1.0)
        volumes = api.fn.flip(volumes, horizontal=1, depthwise=1)
        return api.fn.slice(volumes, start=[1, 2], end=[3, 29], axis_names="DW")

    (found,) = run(graph, device=device, batch_size=2)
    assert_equal(found.samples, [array[:, -4:, :20, -30:][:, ::-1, :, ::-1][:, 1:3, :, 2:29] for array in arrays])
    assert (found.layout, reads[0]) == ("CDHW", ([[2, 2, 20, 27], [3, 2, 20, 27]], [[False, True, False, True]] * 2))


@pytest.mark.parametrize("seed", range(40))
def test_random_boxes(tmp_path, seed):
    """Of shapes whose rows and gaps are shorter and longer than a read, and that reach outside."""
    rng = np.random.default_rng(seed)
    layout = ["HW", "HWC", "CHW", "DHWC", "CDHW"][seed % 5]
    shape = rng.integers(1, 9, len(layout))
    for axis in rng.integers(len(layout), size=2):
        shape[axis] *= max(int((600_000 / shape.prod()) ** rng.uniform(0.3, 1)), 1)
    root = save(tmp_path, [array := make(shape.tolist(), rng.choice(["u1", "i2", "f4", "f8"]))])
    margin = 2 * (seed % 3 == 0)
    start = np.where(rng.random(len(shape)) < 0.3, 0, rng.integers(-margin, shape))
    end = np.where(rng.random(len(shape)) < 0.3, shape, rng.integers(start + 1, shape + margin + 1))
    flips = dict(zip(("depthwise", "vertical", "horizontal"), rng.integers(2, size=3).tolist(), strict=True))

    def graph(api):
        box = {"roi_start": start.tolist(), "roi_end": end.tolist(), "out_of_bounds_policy": "pad", "fill_value": 7.0}
        return api.fn.flip(api.fn.reshape(api.fn.readers.numpy(file_root=root, **box), layout=layout), **flips)

    expected = np.pad(array, margin, constant_values=7)[tuple(map(slice, start + margin, end + margin))]
    axes = [
        layout.index(letter) for letter, flag in zip("DHW", flips.values(), strict=True) if flag and letter in layout
    ]
    assert_equal(run(graph, batch_size=1)[0].samples, [np.flip(expected, axes)])


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(
    ("steps", "reference"),
    [
        (lambda fn, x: fn.crop(fn.expand_dims(x, axes=3), crop=[2, 10, 4]), lambda a: a[2:4, 10:20, 8:12, None]),
        (lambda fn, x: fn.slice(fn.reshape(x, shape=[-1]), start=9, end=99, axes=0), lambda a: a.ravel()[9:99]),
        (lambda fn, x: fn.reshape(fn.slice(x, start=9, end=19, axes=1), shape=[-1]), lambda a: a[:, 9:19].ravel()),
        (lambda fn, x: fn.reshape(x, shape=[1, 2, 3, 1, 5, 6, 20]), lambda a: a.reshape(1, 2, 3, 1, 5, 6, 20)),
        (lambda fn, x: fn.slice(x, start=3, end=5, axes=2, dtype=types.FLOAT), lambda a: a[..., 3:5].astype("f4")),
        (
            lambda fn, x: fn.crop_mirror_normalize(fn.reshape(x, layout="CHW"), crop=[10, 4], mirror=1, mean=1.0),
            lambda a: a[:, 10:20, 11:7:-1].astype("f4") - 1,
        ),
        (
            lambda fn, x: fn.crop(fn.reshape(x, layout="CHW"), crop=[32, 4], out_of_bounds_policy="pad"),
            lambda a: np.pad(a[..., 8:12], [(0, 0), (1, 1), (0, 0)]),
        ),
        (lambda fn, x: fn.transpose(x) + x[0, 0, 0], lambda a: a.T + a[0, 0, 0]),
    ],
)
def test_other_steps_after_the_reader(tmp_path, steps, reference, order):
    root = save(tmp_path, [array := make((6, 30, 20), "i4", order)])
    found = run(lambda api: steps(api.fn, api.fn.readers.numpy(file_root=root)), batch_size=1)[0].samples
    assert_equal(found, [reference(array)])


@pytest.mark.parametrize(
    ("damage", "cause"), [(lambda path: os.truncate(path, 5000), "ends at byte 5000"), (os.remove, "no such file")]
)
def test_a_file_that_changes_after_its_header_is_read(tmp_path, monkeypatch, damage, cause):
    root, read_regions = save(tmp_path, arrays := [make((50, 60)), make((60, 60))]), _native.read_regions

    def damaging(files, *others):
        if len(files) == 2:
            damage(tmp_path / "0.npy")
        return read_regions(files, *others)

    def graph(api):
        return api.fn.slice(api.fn.readers.numpy(file_root=root), start=[30, 1], end=[40, 9], axes=[0, 1])

    monkeypatch.setattr(_native, "read_regions", damaging)
    with pytest.raises(SampleError, match=rf"(?s)readers\.numpy.*0\.npy \(sample 0\).*{cause}") as caught:
        run(graph, batch_size=2)
    assert len(caught.value.failures) == 1
    save(tmp_path, arrays)
    assert_equal(run(graph, batch_size=2, on_error="skip")[0].samples, [arrays[1][30:40, 1:9]])


def test_a_file_that_is_cut_outside_the_box_is_still_bad(tmp_path):
    root = save(tmp_path, [make((50, 60))])
    os.truncate(tmp_path / "0.npy", 9000)
    with pytest.raises(SampleError, match="cut short"):
        run(lambda api: api.fn.slice(api.fn.readers.numpy(file_root=root), end=2, axes=0), batch_size=1)


@pytest.mark.parametrize("end", [20, None])
def test_what_is_read_is_uploaded_from_where_it_lies(tmp_path, monkeypatch, end):
    root = save(tmp_path, arrays := [make((50, 60)), make((40, 70))])
    monkeypatch.delattr(transfer, "pack_on_host")

    def graph(api):
        data = api.fn.readers.numpy(file_root=root)
        return (api.fn.slice(data, end=end, axes=1) if end else data).gpu()

    assert_equal(run(graph, device="gpu", batch_size=2)[0].samples, [array[:, :end] for array in arrays])


def test_a_batch_that_outgrows_the_cache(tmp_path):
    root = save(tmp_path, [array := make((3, 70, 91, 83))])

    def graph(api):
        volumes = api.fn.readers.numpy(files=[f"{root}/0.npy"] * 4, roi_start=[1, 2, 4], roi_axes=[1, 2, 3])
        return api.fn.flip(api.fn.reshape(volumes, layout="CDHW"), vertical=1)

    assert_equal(run(graph, batch_size=4)[0].samples, [array[:, 1:, :1:-1, :3:-1]] * 4)
