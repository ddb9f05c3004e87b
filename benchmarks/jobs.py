"""The ImageNet jobs that the benchmarks time. Libraries are imported late, so a process loads only the one it uses."""

import importlib
import itertools
import random
from collections.abc import Iterator
from typing import Any

SIDE, VAL_SHORTER_SIDE = 224, 256
AREA, ASPECT_RATIO = (0.08, 1.0), (3 / 4, 4 / 3)
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
BATCHES_AHEAD_PER_WORKER = 2


def pipeline(library_name: str, workload: str, device: str, reader: Any, **options: Any) -> Any:
    """The job in stoker or DALI. It gives float16 on the GPU and float32 on the CPU.

    `reader` holds a file reader's arguments, or is a function of the library and `random_shuffle` that calls a reader.
    """
    library = importlib.import_module(library_name)
    fn, types = library.fn, library.types
    on_gpu = device == "gpu"
    decoder = "mixed" if on_gpu else "cpu"
    pipe = library.Pipeline(device_id=0 if on_gpu else None, seed=1, **options)
    with pipe:
        order = {"random_shuffle": workload == "train"}
        files, labels = reader(library, **order) if callable(reader) else fn.readers.file(**order, **reader)
        if workload == "train":
            images = fn.decoders.image_random_crop(
                files, device=decoder, random_area=list(AREA), random_aspect_ratio=list(ASPECT_RATIO)
            )
            images = fn.resize(images, size=[SIDE, SIDE])
            last_step = {"mirror": fn.random.coin_flip()}
        else:
            images = fn.resize(fn.decoders.image(files, device=decoder), resize_shorter=VAL_SHORTER_SIDE)
            last_step = {"crop": [SIDE, SIDE]}
        images = fn.crop_mirror_normalize(
            images,
            mean=[255 * value for value in MEAN],
            std=[255 * value for value in STD],
            dtype=types.FLOAT16 if on_gpu else types.FLOAT,
            **last_step,
        )
        pipe.set_outputs(images, labels)
    pipe.build()
    return pipe


class _Images:
    def __init__(self, files: list[str], labels: list[int], transform: Any) -> None:
        self.files, self.labels, self.transform = files, labels, transform

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: int) -> tuple[Any, int]:
        from PIL import Image

        with Image.open(self.files[index]) as image:
            return self.transform(image.convert("RGB")), self.labels[index]


def _endless_order(count: int, shuffled: bool) -> Iterator[int]:
    """Epochs run into each other, as a pipeline's do, so the workers never stop between them."""
    shuffler = random.Random(1)
    epochs = (shuffler.sample(range(count), count) if shuffled else range(count) for _ in itertools.count())
    return itertools.chain.from_iterable(epochs)


def data_loader_batches(
    workload: str, device: str, files: list[str], labels: list[int], batch_size: int, workers: int
) -> Iterator[tuple[Any, Any]]:
    """The job in Pillow and torchvision. A batch is on the device when it is given out, as a pipeline's is."""
    import torch
    from torchvision.transforms import v2

    if workload == "train":
        geometry = [v2.RandomResizedCrop(SIDE, scale=AREA, ratio=ASPECT_RATIO), v2.RandomHorizontalFlip()]
    else:
        geometry = [v2.Resize(VAL_SHORTER_SIDE), v2.CenterCrop(SIDE)]
    numbers = [v2.PILToTensor(), v2.ToDtype(torch.float32, scale=True), v2.Normalize(list(MEAN), list(STD))]
    loader = torch.utils.data.DataLoader(
        _Images(files, labels, v2.Compose(geometry + numbers)),
        batch_size=batch_size,
        sampler=_endless_order(len(files), shuffled=workload == "train"),
        num_workers=workers,
        prefetch_factor=BATCHES_AHEAD_PER_WORKER,
        pin_memory=device == "gpu",
        multiprocessing_context="fork",
    )
    for images, targets in loader:
        if device == "gpu":
            images = images.cuda(non_blocking=True).half()
            torch.cuda.synchronize()
        yield images, targets
