"""Each transform against torchvision's, from the same seed."""

import numpy as np
import pytest
from scipy import ndimage

pytest.importorskip("torchvision")

import torch
from PIL import Image
from torchvision import tv_tensors
from torchvision.transforms import v2

from stoker.experimental import torchvision as ours
from stoker.experimental.torchvision.v2 import functional

Mode = v2.InterpolationMode
KINDS = ["bytes", "floats", "gray", "pil", "pil gray"]


def picture(kind, height=45, width=62, seed=0):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(3, height, width)), (0, 2, 2))
    tensor = torch.from_numpy((128 + 450 * noise).clip(0, 255).astype(np.uint8))[: 1 if "gray" in kind else 3]
    return v2.functional.to_pil_image(tensor) if "pil" in kind else tensor / 255 if kind == "floats" else tensor


def assert_close(found, wanted, levels=0, border=0):
    """Within `levels` of 255, leaving out a border."""
    assert type(found) is type(wanted)
    if isinstance(found, Image.Image):
        assert found.mode == wanted.mode
        found, wanted = map(v2.functional.pil_to_tensor, (found, wanted))
    assert (found.shape, found.dtype) == (wanted.shape, wanted.dtype)
    errors = (found.cpu().double() - wanted.double()).abs()[..., border : -border or None, border : -border or None]
    assert errors.max() <= (levels / 255 + 1e-5 if found.is_floating_point() else levels)


def both(make, image, seed):
    for module in (ours, v2):
        torch.manual_seed(seed)
        yield make(module)(image)


# The name, the arguments, the levels by which bytes may differ, and the border where the edge rule shows.
CASES = [
    ("CenterCrop", {"size": 20}, 0, 0),
    ("CenterCrop", {"size": (52, 31)}, 0, 0),
    ("CenterCrop", {"size": (22, 67)}, 0, 0),
    ("Pad", {"padding": 3, "fill": 1}, 0, 0),
    ("Pad", {"padding": (1, -2, 3, 4)}, 0, 0),
    *(("Pad", {"padding": (2, 5), "padding_mode": mode}, 0, 0) for mode in ("edge", "reflect", "symmetric")),
    ("RandomCrop", {"size": (45, 30)}, 0, 0),
    ("RandomCrop", {"size": 40, "padding": (4, 1), "padding_mode": "reflect"}, 0, 0),
    ("RandomCrop", {"size": 50, "pad_if_needed": True}, 0, 0),
    ("RandomHorizontalFlip", {}, 0, 0),
    ("RandomVerticalFlip", {}, 0, 0),
    ("Resize", {"size": 70}, 1, 0),
    ("Resize", {"size": 20}, 1, 1),
    ("Resize", {"size": (19, 80), "antialias": False}, 1, 1),
    ("Resize", {"size": 30, "max_size": 35}, 1, 1),
    ("Resize", {"size": None, "max_size": 35}, 1, 1),
    ("Resize", {"size": (23, 81), "interpolation": Mode.NEAREST}, 0, 0),
    ("Resize", {"size": (23, 81), "interpolation": Mode.NEAREST_EXACT}, 0, 0),
    ("RandomResizedCrop", {"size": 24}, 1, 1),
    ("RandomResizedCrop", {"size": 24, "scale": (2, 3), "ratio": (0.5, 0.6)}, 1, 1),
    ("Grayscale", {}, 1, 0),
    ("Grayscale", {"num_output_channels": 3}, 1, 0),
    ("RandomGrayscale", {"p": 0.5}, 1, 0),
    ("ColorJitter", {"brightness": 0.6}, 1, 0),
    ("ColorJitter", {"contrast": 0.6}, 1, 0),
    ("ColorJitter", {"saturation": 0.6}, 1, 0),
    ("GaussianBlur", {"kernel_size": (3, 7)}, 1, 0),
]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("name", "arguments", "levels", "border"), CASES, ids=str)
def test_a_transform_gives_torchvisions_result(name, arguments, levels, border, kind):
    for seed in range(3):
        results = both(lambda module: getattr(module, name)(**arguments), picture(kind), seed)
        assert_close(*results, levels * (kind != "floats") or 0.02 * levels, border)


@pytest.mark.parametrize(("kind", "levels"), [("floats", 0.01), ("bytes", 1)])
def test_hue_turns_as_torchvisions(kind, levels):
    for seed in range(4):
        assert_close(*both(lambda module: module.ColorJitter(hue=0.5), picture(kind), seed), levels)


@pytest.mark.parametrize(("mode", "kind"), [(Mode.BICUBIC, "pil"), (Mode.BICUBIC, "floats"), (Mode.LANCZOS, "pil")])
def test_wide_filters(mode, kind):
    # PIL clamps the filter's overshoot between its two passes, so the picture stays clear of black and white.
    image = v2.functional.adjust_contrast(picture(kind), 0.6)
    assert_close(*both(lambda module: module.Resize(25, mode), image, 0), 1, 3)


def recipe(module, **placed):
    return module.Compose(
        [
            module.RandomCrop(40, 4, **placed),
            module.RandomHorizontalFlip(),
            module.RandomApply([module.ColorJitter(0.4, 0.4, 0.4, 0.1), module.GaussianBlur(5)], p=0.7),
            module.RandomGrayscale(0.3),
            module.Resize(50),
            module.Normalize([0.4, 0.5, 0.6], [0.9, 1.0, 1.1]),
        ]
    )


@pytest.mark.parametrize("device", ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def test_a_whole_recipe_draws_as_torchvision_does(device):
    for seed in range(6):
        placed = {ours: {"device": device}, v2: {}}
        found, wanted = both(lambda module, placed=placed: recipe(module, **placed[module]), picture("floats"), seed)
        assert found.is_cuda == (device == "gpu")
        assert_close(found, wanted, 0.02)


@pytest.mark.gpu
def test_a_batch_on_the_gpu_stays_there_and_equals_the_cpus():
    batch, results = torch.stack([picture("bytes", seed=seed) for seed in range(6)]), []
    for images in (batch.cuda(), batch):
        transforms = [ours.RandomResizedCrop(24), ours.RandomApply([ours.Grayscale(3)]), ours.RandomHorizontalFlip()]
        results.append(ours.Compose(transforms, seed=1)(images))
    assert results[0].is_cuda
    assert_close(*results)


def test_torchvisions_own_transforms_mix_in():
    def make(module):
        scaling = v2.ToDtype(torch.float32, scale=True)
        return module.Compose([module.CenterCrop(30), module.PILToTensor(), scaling, module.Normalize([0.5], [0.2])])

    assert_close(*both(make, picture("pil"), 0))
    assert_close(*both(lambda module: module.ToPILImage(), picture("floats") * 0.9, 0))


FUNCTIONS = [
    ("center_crop", ([21, 30],), 0),
    ("crop", (-3, 40, 20, 30), 0),
    ("resized_crop", (3, 4, 20, 30, [40, 50]), 1),
    ("resize", ([50],), 1),
    ("pad", ([1, 2, 3, 4], [1, 0, 1]), 0),
    ("horizontal_flip", (), 0),
    ("vertical_flip", (), 0),
    ("gaussian_blur", ([5, 3], [2.0, 0.6]), 1),
    ("gaussian_blur", ([5, 9], None), 1),
    ("gaussian_blur", (5,), 1),
    ("rgb_to_grayscale", (3,), 1),
    ("to_grayscale", (), 1),
]


@pytest.mark.parametrize("kind", ["bytes", "floats", "pil", "clips"])
@pytest.mark.parametrize(("name", "arguments", "levels"), FUNCTIONS, ids=str)
def test_a_function_gives_torchvisions_result(name, arguments, levels, kind):
    clips = torch.stack([picture("bytes", seed=seed) for seed in range(4)]).unflatten(0, (2, 2))
    image = clips if kind == "clips" else picture(kind)
    assert_close(*(getattr(module, name)(image, *arguments) for module in (functional, v2.functional)), levels)


@pytest.mark.parametrize("dtype", [torch.float16, torch.float64, torch.int64, torch.bool])
def test_masks_and_other_types_keep_their_type(dtype):
    mask = (picture("gray") // 100).to(dtype)
    assert functional.vertical_flip(mask[0]).equal(mask[0].flip(0))
    for name, arguments in [("crop", (1, 2, 9, 9)), ("horizontal_flip", ()), ("pad", ([2],))]:
        assert_close(*(getattr(module, name)(mask, *arguments) for module in (functional, v2.functional)))
    if dtype != torch.bool:
        assert_close(*both(lambda module: module.Resize((23, 81), Mode.NEAREST), mask, 0))


@pytest.mark.filterwarnings("ignore:.*deprecated")
@pytest.mark.parametrize("kind", KINDS)
def test_sizes_and_conversions(kind):
    image = picture(kind)
    for name in ("get_size", "get_image_size", "get_dimensions"):
        assert getattr(functional, name)(image) == getattr(v2.functional, name)(image)
    for name in ("pil_to_tensor", "to_tensor") if "pil" in kind else ("to_pil_image",):
        assert_close(getattr(functional, name)(image), getattr(v2.functional, name)(image))
    if kind == "floats":
        assert_close(*(module.normalize(image, [0.1, 0.2, 0.3], [2.0]) for module in (functional, v2.functional)))


def test_only_images_are_taken_of_torchvisions_kinds_of_tensor():
    image, flip = picture("bytes"), ours.RandomHorizontalFlip(1)
    assert flip(tv_tensors.Image(image)).equal(image.flip(-1))
    for other in (
        tv_tensors.BoundingBoxes([[1, 2, 3, 4]], format="XYXY", canvas_size=(9, 9)),
        tv_tensors.KeyPoints([[1, 2]], canvas_size=(9, 9)),
        tv_tensors.Mask(image),
        tv_tensors.Video(image[None]),
    ):
        for transform in (flip, ours.Compose([flip]), functional.horizontal_flip):
            with pytest.raises(TypeError, match=f"not tv_tensors.{type(other).__name__}"):
                transform(other)
