"""What needs no torchvision. The comparisons with it are in tests/frameworks."""

import numpy as np
import pytest
from support.dali_api import gaps

torch = pytest.importorskip("torch")
Image = pytest.importorskip("PIL.Image")
T = pytest.importorskip("stoker.experimental.torchvision")
F = pytest.importorskip("stoker.experimental.torchvision.v2.functional")
Images = pytest.importorskip("stoker.experimental.torchvision._images").Images
run_transform = pytest.importorskip("stoker.experimental.torchvision._transform").run_transform

IMAGE = torch.from_numpy(np.random.default_rng(0).integers(0, 256, (3, 12, 16), np.uint8))
BATCH = IMAGE.expand(16, -1, -1, -1)


def test_dalis_transforms_and_functions_lack_only_their_internals():
    pytest.importorskip("nvidia.dali")
    classes = {gap.split(".")[2] for gap in gaps("experimental.torchvision") if gap.count(".") == 2 or "(" in gap}
    assert not classes
    assert not [gap for gap in gaps("experimental.torchvision.v2.functional") if "(" in gap]
    assert F.__all__ == pytest.importorskip("nvidia.dali.experimental.torchvision.v2.functional").__all__


@pytest.mark.parametrize(
    ("transform", "changed"),
    [
        (T.RandomHorizontalFlip(), IMAGE.flip(2)),
        (T.RandomApply([T.RandomVerticalFlip(1)]), IMAGE.flip(1)),
        (T.RandomGrayscale(0.5), F.rgb_to_grayscale(IMAGE, 3)),
    ],
    ids=["flip", "apply", "gray"],
)
def test_each_image_of_a_batch_has_its_own_draw(transform, changed):
    results = T.Compose([transform], seed=1)(BATCH)
    counts = [sum(result.equal(wanted) for result in results) for wanted in (IMAGE, changed)]
    assert sum(counts) == 16 and min(counts) > 0


def test_a_seed_repeats_a_run_and_leaves_torchs_generator_alone():
    def run():
        steps = [T.RandomApply([T.CenterCrop(9)]), T.RandomResizedCrop(6), T.ColorJitter(0.3, 0.3, 0.3, 0.1)]
        compose = T.Compose([*steps, T.GaussianBlur(3)], batch_size=16, num_threads=2, seed=5)
        return torch.cat([compose(BATCH), compose(BATCH)])

    state = torch.get_rng_state()
    first = run()
    assert first.equal(run()) and len(first.unique(dim=0)) == 32 and state.equal(torch.get_rng_state())


def test_the_gpu_gives_the_cpus_pixels():
    def run(device):
        steps = [T.RandomResizedCrop(8, device=device), T.ColorJitter(0.3, 0, 0.3, 0.1), T.Pad(1), T.GaussianBlur(3)]
        return np.asarray(T.Compose(steps, seed=2)(F.to_pil_image(IMAGE)))

    np.testing.assert_array_equal(run("gpu"), run("cpu"))


def test_some_images_of_a_batch_change_on_the_gpu():
    def run(device):
        steps = [T.RandomApply([T.CenterCrop(9), T.ColorJitter(contrast=0.5)], device=device), T.Resize((6, 6))]
        images = run_transform(T.Compose(steps, seed=2), Images.of(BATCH[:6]), None)  # torch may have no GPU
        assert images.data.device.device_type == device
        return images.data.cpu().torch()

    assert run("gpu").equal(run("cpu")) and len(run("cpu").unique(dim=0)) > 1


def test_alpha_is_kept():
    image = F.to_pil_image(torch.cat([IMAGE, IMAGE[:1]]))
    result = T.Compose([T.ColorJitter(0.5), T.RandomGrayscale(1), T.ToPureTensor()])(image)
    assert result[3].equal(IMAGE[0]) and result[0].equal(result[2])


class Crops(torch.utils.data.Dataset):
    transform = T.Compose([T.RandomResizedCrop(6)], seed=1)

    def __len__(self):
        return 6

    def __getitem__(self, index):
        return self.transform(torch.arange(90_000.0).reshape(1, 300, 300))


def test_forked_workers_draw_differently():
    torch.manual_seed(0)
    Crops()[0]
    loader = torch.utils.data.DataLoader(Crops(), num_workers=2, timeout=100, multiprocessing_context="fork")
    assert len(torch.cat([*loader, *loader]).unique(dim=0)) == 12


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: T.Resize(0), "'size' must be at least 1"),
        (lambda: T.Resize((4, 4), max_size=9), "'max_size' needs"),
        (lambda: T.Resize(4, T.InterpolationMode.BOX), "no BOX filter"),
        (lambda: T.CenterCrop(2.5), "whole numbers"),
        (lambda: T.RandomCrop(20)(IMAGE), "pad_if_needed"),
        (lambda: T.Pad(-8)(IMAGE), "No pixels"),
        (lambda: T.Pad(1, (1, 2))(IMAGE), "'fill' has 2"),
        (lambda: T.ColorJitter(hue=0.6), "'hue'"),
        (lambda: T.GaussianBlur(4), "odd"),
        (lambda: T.RandomGrayscale(2), "between 0 and 1"),
        (lambda: T.Normalize([0], [1])(F.to_pil_image(IMAGE)), "PILToTensor"),
        (lambda: T.Grayscale(device="cuda"), "'device'"),
        (lambda: T.Grayscale()(IMAGE.numpy()), "not ndarray"),
        (lambda: T.Grayscale()(Image.new("P", (4, 4))), "convert"),
        (lambda: T.Compose([], sead=1), "seed"),
        (lambda: T.Compose([T.RandomApply([T.CenterCrop(4)])], seed=1)(BATCH), "differ in size"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises((TypeError, ValueError, NotImplementedError), match=message):
        call()
