import io

import numpy as np
import pytest
from PIL import Image
from support.check import check_operator
from support.pipelines import run
from support.samples import assert_refused, calling, noise

from stoker import types


def saved(image, format="PNG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def mask(bits, **options):
    ids = noise((9 + bits, 13), seed=bits) >> (8 - bits)
    image = Image.fromarray(ids)
    image.putpalette(noise(3 << bits).tobytes())
    return ids[..., None], saved(image, bits=bits, **options)


def indices(name="decoders.image", **arguments):
    return calling(name, palette_indices=True, **arguments)


@pytest.mark.parametrize("dtype", ["UINT8", "INT32", "FLOAT"])
def test_ids_are_kept_at_every_depth(dtype):
    gray = noise((5, 6, 1))
    masks = [mask(1), mask(2), mask(4), mask(8, transparency=0), (gray, saved(Image.fromarray(gray[..., 0])))]
    expected, files = zip(*masks, strict=True)
    (found,) = check_operator(indices(dtype=getattr(types, dtype)), files, dali=None, empty=False)
    for sample, ids in zip(found.samples, expected, strict=True):
        np.testing.assert_array_equal(sample, ids)


def test_windows_orientation_and_fused_resizing():
    exif = Image.Exif()
    exif[0x0112] = 6
    ids, file = mask(4, exif=exif)
    upright = np.rot90(ids, -1)
    window = indices("decoders.image_crop", crop=[4, 5], crop_pos_x=0.0, crop_pos_y=0.0)
    check_operator(window, [file], reference=lambda _: upright[:4, :5], dali=None, empty=False)

    def doubled(api, files):
        return api.fn.resize(indices()(api, files), size=[26, 26], interp_type=api.types.INTERP_NN)

    check_operator(doubled, [file], reference=lambda _: upright.repeat(2, 0).repeat(2, 1), dali=None, empty=False)


def test_wide_ids_need_a_wide_type():
    ids = np.array([[3, 26001]], np.uint16)
    file = saved(Image.fromarray(ids))
    np.testing.assert_array_equal(run(indices(dtype=types.INT32), [file])[0].samples[0][..., 0], ids)
    assert_refused(indices(), [file], saying="holds the value 26001")


def test_files_with_no_indices_are_refused():
    photo, file = Image.fromarray(noise((8, 8, 3))), mask(8)[1]
    assert_refused(indices(), [file, saved(photo)], saying="sample 1: it stores colours")
    assert_refused(indices(), [file, saved(photo, "JPEG")], saying="sample 1: it is JPEG")
    assert_refused(indices(), [file[:-60]], saying="truncated")
    with pytest.raises(ValueError, match="one channel, not RGB"):
        run(indices(output_type=types.RGB), [file])
