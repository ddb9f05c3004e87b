"""Trains a ResNet from `stoker.Loader`, on a GPU if there is one. It needs only stoker and torch.

python examples/train_resnet.py                                # a small model, on generated pictures
python examples/train_resnet.py --model resnet50 --steps 30
torchrun --nproc-per-node 8 examples/train_resnet.py FOLDER --model resnet50 --steps 200000

FOLDER holds train/ and val/, each with a folder for each class.
"""

import argparse
import itertools
import os
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import imagecodecs
import numpy as np
import torch
from torch import distributed, nn

from stoker import Loader, fn, pipeline_def

MEAN, STD = [123.7, 116.3, 103.5], [58.4, 57.1, 57.4]


class Recipe(NamedTuple):
    depths: tuple[int, ...]
    width: int
    bottleneck: bool
    side: int
    batch_size: int


RECIPES = {
    "small": Recipe((1, 1), 16, False, 48, 32),
    "resnet18": Recipe((2, 2, 2, 2), 64, False, 224, 128),
    "resnet50": Recipe((3, 4, 6, 3), 64, True, 224, 128),
}


@pipeline_def
def pictures(folder, side, training, on_gpu):
    files, labels = fn.readers.file(file_root=folder, random_shuffle=training)
    images = fn.decoders.image(files, device="mixed" if on_gpu else "cpu")
    if training:
        images = fn.random_resized_crop(images, size=[side, side], random_area=[0.25, 1])
    else:
        images = fn.resize(images, resize_shorter=side * 8 // 7)
    mirror = fn.random.coin_flip() if training else False
    images = fn.crop_mirror_normalize(images, crop=[side, side], mean=MEAN, std=STD, mirror=mirror, output_layout="HWC")
    return images, labels.gpu() if on_gpu else labels


def make_loader(folder, recipe, device, training, rank=0):
    on_gpu = device.type == "cuda"
    options = {"batch_size": recipe.batch_size, "device_id": device.index, "seed": 1 + rank}
    pipe = pictures(str(Path(folder, "train" if training else "val")), recipe.side, training, on_gpu, **options)
    return Loader(pipe, ["image", "label"], drop_last=training, mark_padding=not training)


def unpack(batch):
    """HWC images are already in torch's channels-last format, so this copies none."""
    return batch["image"].permute(0, 3, 1, 2), batch["label"].flatten().long()


def convolution(inputs, outputs, size, stride=1):
    return nn.Sequential(nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False), nn.BatchNorm2d(outputs))


class Block(nn.Module):
    def __init__(self, inputs, width, stride, bottleneck):
        super().__init__()
        self.outputs = 4 * width if bottleneck else width
        if bottleneck:
            first = [convolution(inputs, width, 1), nn.ReLU(inplace=True), convolution(width, width, 3, stride)]
        else:
            first = [convolution(inputs, width, 3, stride)]
        last = convolution(width, self.outputs, 1 if bottleneck else 3)
        nn.init.zeros_(last[1].weight)  # the block starts as its shortcut, which steadies the first steps
        self.residual = nn.Sequential(*first, nn.ReLU(inplace=True), last)
        keeps_shape = stride == 1 and inputs == self.outputs
        self.shortcut = nn.Identity() if keeps_shape else convolution(inputs, self.outputs, 1, stride)

    def forward(self, features):
        return torch.relu(self.residual(features) + self.shortcut(features))


def resnet(recipe, classes):
    channels = recipe.width
    layers = [convolution(3, channels, 7, 2), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)]
    for stage, depth in enumerate(recipe.depths):
        for block in range(depth):
            layers.append(Block(channels, recipe.width << stage, 2 if stage and not block else 1, recipe.bottleneck))
            channels = layers[-1].outputs
    model = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, classes))
    return model.to(memory_format=torch.channels_last)


def mixed_precision(device):
    return torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda")


def train(model, loader, steps, device):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9, weight_decay=5e-5)
    batches = itertools.chain.from_iterable(itertools.repeat(loader))  # each loop over a loader is its next epoch
    seen, since = 0, time.perf_counter()
    for step, batch in enumerate(itertools.islice(batches, steps), 1):
        optimizer.param_groups[0]["lr"] = 0.1 * min(10 * step / steps, 1 - (step - 1) / steps)
        images, labels = unpack(batch)
        with mixed_precision(device):
            loss = nn.functional.cross_entropy(model(images), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        seen += len(labels) * loader.world_size
        if loader.rank == 0 and (step % min(max(steps // 3, 1), 100) == 0 or step == steps):
            value = loss.item()  # waits for the GPU, so the clock is read after it
            print(f"step {step}: loss {value:.3f}, {seen / (time.perf_counter() - since):.0f} images/s")
            seen, since = 0, time.perf_counter()


@torch.no_grad()
def evaluate(model, loader, device):
    """The right answers and the images, over all ranks."""
    model.eval()
    counts = torch.zeros(2, dtype=torch.int64, device=device)
    for batch in loader:
        images, labels = unpack(batch)
        is_real = ~batch["padding"].to(device)
        with mixed_precision(device):
            is_right = model(images).argmax(dim=1) == labels
        counts += torch.stack([(is_right & is_real).sum(), is_real.sum()])
    if distributed.is_initialized():
        distributed.all_reduce(counts)
    return counts.tolist()


def generate(folder, side, counts=(256, 64)):
    """Four kinds of pattern, with `counts` of each to train and to test on. Colour, period and phase are random."""
    random = np.random.default_rng(0)
    for (split, count), kind in itertools.product(
        zip(("train", "val"), counts, strict=True), ("across", "checks", "down", "slanted")
    ):
        Path(folder, split, kind).mkdir(parents=True)
        for number in range(count):
            rows, columns = (np.arange(side) + random.integers(side, size=(2, 1))) / (side * random.uniform(0.06, 0.1))
            rows, columns = rows[:, None].astype(np.float32), columns.astype(np.float32)
            bands = {
                "across": lambda y, x: y + 0 * x,
                "checks": lambda y, x: np.floor(y) + np.floor(x),
                "down": lambda y, x: x + 0 * y,
                "slanted": lambda y, x: (y + x) * 0.7,
            }[kind](rows, columns)
            colours = random.integers([[0], [155]], [[100], [255]], (2, 3), np.uint8)
            picture = colours.take(bands.astype(np.uint8) & 1, axis=0)
            Path(folder, split, kind, f"{number}.jpg").write_bytes(imagecodecs.jpeg8_encode(picture, level=85))
    return folder


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?")
    parser.add_argument("--model", choices=RECIPES, default="small")
    parser.add_argument("--steps", type=int, default=90)
    parser.add_argument("--batch-size", type=int, help="on each rank")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cuda" if torch.cuda.is_available() else "cpu")
    arguments = parser.parse_args()
    recipe = RECIPES[arguments.model]
    recipe = recipe._replace(batch_size=arguments.batch_size or recipe.batch_size)

    device, rank = torch.device("cpu"), int(os.environ.get("RANK", 0))
    if arguments.device == "cuda":
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(device)
    if distributed.is_torchelastic_launched():
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")

    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.folder or generate(scratch, min(recipe.side * 8 // 7, 128))
        torch.manual_seed(0)
        model = resnet(recipe, sum(path.is_dir() for path in Path(folder, "train").iterdir())).to(device)
        trained = nn.parallel.DistributedDataParallel(model) if distributed.is_initialized() else model
        with make_loader(folder, recipe, device, True, rank) as loader:
            train(trained, loader, arguments.steps, device)
        with make_loader(folder, recipe, device, False) as loader:
            right, total = evaluate(model, loader, device)
    if rank == 0:
        print(f"held-out accuracy: {right / total:.1%} of {total} images")
    if distributed.is_initialized():
        distributed.destroy_process_group()


if __name__ == "__main__":
    main()
