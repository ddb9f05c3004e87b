import gzip
import io

import numpy as np
import pytest
from hypothesis import given, settings
from support.buckets import faulty_bucket
from support.check import check_operator
from support.mutations import mutations
from support.pipelines import run

import stoker.dynamic as ndd
from stoker._operators.arrays.fits import _plain_images, _Unreadable
from stoker.errors import SampleError

fits = pytest.importorskip("astropy.io.fits")


def make(shape, dtype):
    values = np.random.default_rng(shape).integers(256, size=(*shape, np.dtype(dtype).itemsize), dtype="u1")
    return values[..., 0].astype(dtype) / 3 if "f" in dtype else values.view(dtype)[..., 0]


def encode(*units, primary=None):
    fits.HDUList([fits.PrimaryHDU(primary), *units]).writeto(file := io.BytesIO())
    return file.getvalue()


def table():
    return fits.BinTableHDU.from_columns([fits.Column("a", "PJ()", array=[np.arange(900), np.arange(3)])])


def reader(folder, files, **arguments):
    for i, file in enumerate(files):
        (folder / f"{i}.fits").write_bytes(file)
    arguments.setdefault("file_root", folder)
    return lambda api: api.fn.experimental.readers.fits(device=api.device, **arguments)


def check(folder, files, *expected, **arguments):
    # DALI's reader needs a GPU even for device="cpu".
    outputs = check_operator(reader(folder, files, **arguments), batch_size=len(files), dali=None)
    for output, arrays in zip(outputs, expected, strict=True):
        for ours, theirs in zip(output.samples, arrays, strict=True):
            np.testing.assert_array_equal(ours, theirs, strict=True)


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"])
def test_every_type(tmp_path, dtype):
    arrays = [make((3, 50, 7), dtype), make((1, 2, 3), dtype)]
    files = [encode(fits.ImageHDU(array.copy())) for array in arrays]
    check(tmp_path, [files[0], gzip.compress(files[1])], arrays)


def test_several_units_scaled_compressed_and_converted(tmp_path):
    first, raw, tiled = make((5,), "i2"), make((4, 6), "i2"), make((30, 20), "u2")
    scaled = fits.ImageHDU(raw.copy())
    scaled.header.update(BSCALE=0.5, BZERO=3, **{f"NOTE{i}": "END     " for i in range(50)})
    files = [encode(table(), scaled, fits.CompImageHDU(tiled.copy()), primary=first.copy())]
    check(tmp_path, files, [tiled], [first], [raw.astype("f4") / 2 + 3], hdu_indices=[4, 1, 3])
    check(tmp_path, files, [first.astype("f8")], hdu_indices=1, dtypes=[np.float64])


@pytest.mark.parametrize("kind", [fits.ImageHDU, fits.CompImageHDU])
@pytest.mark.parametrize(
    ("dtype", "blank", "pixel"),
    [("u1", 0, 0), ("i2", -32768, -32768), ("u2", -32768, 0), ("i4", 7, 7), ("i1", 255, 127)],
)
def test_blank_pixels_are_nan(tmp_path, kind, dtype, blank, pixel):
    stored = np.array([[1, 2], [100, pixel]], dtype)
    unit = kind(stored.copy())
    unit.header["BLANK"] = blank
    files = [encode(unit), encode(kind(stored.copy()))]
    expected = fits.getdata(io.BytesIO(files[0]), uint=False)
    assert np.isnan(expected).tolist() == [[False, False], [False, True]]
    check(tmp_path, files[:1], [expected])
    (mixed,) = run(reader(tmp_path, files), batch_size=2)
    np.testing.assert_array_equal(np.array(mixed.samples), np.array([expected, stored], expected.dtype), strict=True)
    with pytest.raises(SampleError, match=r"0\.fits.*BLANK pixels, which int32 cannot.*'dtypes'"):
        run(reader(tmp_path, files, dtypes=[np.int32]), batch_size=2)


def test_a_blank_value_that_no_pixel_has_allows_integers(tmp_path):
    unit = fits.ImageHDU(np.array([1, 2], "i2"))
    unit.header["BLANK"] = -1
    check(tmp_path, [encode(unit)], [np.array([1, 2], "i2")], dtypes=[np.int16])


def test_every_usual_suffix_is_listed_and_a_packed_copy_is_not(tmp_path):
    names = ["a.fits", "a.fits.gz", "b.FITS", "c.fit", "d.fts", "e.fits.gz", "f.fits.fz", "g.fits.txt"]
    for number, name in enumerate(names):
        file = encode((fits.CompImageHDU if name.endswith("fz") else fits.ImageHDU)(np.full((2, 2), number, "i2")))
        (tmp_path / name).write_bytes(gzip.compress(file) if name.endswith("gz") else file)
    every, few = (
        ndd.experimental.readers.Fits(file_root=tmp_path, **given) for given in ({}, {"file_filter": "*.fits"})
    )
    state = few.get_state()
    assert [np.asarray(image)[0, 0] for (image,) in every.next_epoch()] == [0, 2, 3, 4, 5, 6]
    assert [np.asarray(image)[0, 0] for (image,) in few.next_epoch()] == [0]
    with pytest.raises(ValueError, match=r"pass file_filter='\*\.fits'"):
        ndd.experimental.readers.Fits(file_root=tmp_path).set_state(state)


def test_from_a_bucket_in_dynamic_mode():
    with faulty_bucket("gs") as bucket:
        bucket.put("sky/a.fits", encode(fits.ImageHDU(make((3, 4), "f4"))))
        (image,) = next(iter(ndd.experimental.readers.Fits(file_root=f"{bucket.url}/sky").next_epoch()))
        np.testing.assert_array_equal(np.asarray(image), make((3, 4), "f4"))


GOOD = encode(fits.ImageHDU(make((40, 40), "i2")))


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (b"", "not a FITS file"),
        (GOOD[:7000], "cut short: HDU 2 needs 3200 bytes from offset 5760"),
        (GOOD[:3000], "ends within the header of HDU 2"),
        (gzip.compress(GOOD)[:-20], "gzip"),
        (encode(primary=make((2, 2), "i2")), r"only 1 HDU.*hdu_indices=\[1\]"),
        (encode(table()), "HDU 2 holds no image"),
        (GOOD.replace(b"NAXIS2", b"NAXIS7"), "damaged"),
        (encode(fits.ImageHDU(make((2, 2), "f4"))), "float32, but others"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_named(tmp_path, file, cause):
    with pytest.raises(SampleError, match=rf"1\.fits \(sample 1\).*{cause}"):
        run(reader(tmp_path, [GOOD, file, GOOD]), batch_size=3)


@settings(max_examples=400)
@given(mutations(GOOD[2880:3520], b"0123456789- "))
def test_a_mutated_header_never_reaches_outside_its_file(header):
    file = np.frombuffer(GOOD[:2880] + header + GOOD[3520:], np.uint8)
    try:
        images = _plain_images(file, (2,))
    except _Unreadable:
        return
    for image in images or ():
        size = np.prod(image.shape, dtype=object) * image.dtype.itemsize
        assert not size or 0 <= image.address - file.ctypes.data <= len(file) - size
