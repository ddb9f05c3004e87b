"""What transforms share, and those that hold others or only change the result's form."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

import stoker.dynamic as ndd
from stoker._graph.operator import suggest
from stoker.experimental.torchvision._arguments import numbers, one_of, probability
from stoker.experimental.torchvision._images import Images, torch
from stoker.pipeline import Pipeline


class Draws:
    """Random values for each image. For one image they are those that torchvision draws from the same generator."""

    def __init__(self, seed: int | None = None) -> None:
        self._seed, self._generator, self._owner = seed, None, None

    @property
    def generator(self) -> Any:
        if self._seed is None:
            return None
        # Each DataLoader worker, in each epoch, has a copy of this object, and the copies must not draw alike.
        owner = getattr(torch.utils.data.get_worker_info(), "seed", None)
        if self._generator is None or owner != self._owner:
            self._generator, self._owner = torch.Generator().manual_seed((self._seed + (owner or 0)) % 2**63), owner
        return self._generator

    def chosen(self, count: int, p: float) -> np.ndarray:
        return torch.rand(count, generator=self.generator, device="cpu").numpy() < p

    def uniform(self, count: int, low: float, high: float) -> np.ndarray:
        values = torch.empty(count, dtype=torch.float32, device="cpu")
        return values.uniform_(low, high, generator=self.generator).numpy().astype(np.float64)

    def up_to(self, limits: np.ndarray) -> np.ndarray:
        """Whole numbers from 0 to each limit."""
        values = np.zeros(len(limits), np.int64)
        for limit in np.unique(limits).tolist():
            count = int((limits == limit).sum())
            values[limits == limit] = torch.randint(limit + 1, (count,), generator=self.generator, device="cpu").numpy()
        return values

    def order(self, count: int) -> list[int]:
        return torch.randperm(count, generator=self.generator, device="cpu").tolist()


def seeded(seed: int | None) -> Draws | None:
    return None if seed is None or seed < 0 else Draws(seed)


class Transform:
    """Called with a PIL image, or a tensor of [..., C, H, W], it gives the same kind."""

    def __init__(self, device: str = "cpu") -> None:
        self.device = one_of("device", device, ("cpu", "gpu"))

    def __call__(self, data_input: Any) -> Any:
        return run_transform(self, Images.of(data_input), Draws()).export()

    def __repr__(self) -> str:
        shown = (f"{name}={value!r}" for name, value in vars(self).items() if not name.startswith("_"))
        return f"{type(self).__name__}({', '.join(shown)})"

    def _apply(self, images: Images, draws: Draws) -> Images:
        raise NotImplementedError


class Compose(Transform):
    """Applies transforms in turn, with neighbours fused where they can be.

    Args:
        op_list: The transforms. Any other callable gets the PIL image or tensor so far, and returns one.
        batch_size: Has no effect: a batch may have any size.
        num_threads: The threads to run on. By default, those of dynamic mode.
        dali_pipeline_kwargs: `seed` gives the transforms a generator of their own in place of torch's, and `device_id`
            chooses the GPU. `Pipeline`'s other arguments have no effect.
    """

    def __init__(
        self,
        op_list: Sequence[Callable[[Any], Any]],
        batch_size: int | None = None,
        num_threads: int | None = None,
        **dali_pipeline_kwargs: Any,
    ) -> None:
        super().__init__()
        known = list(inspect.signature(Pipeline.__init__).parameters)
        for name in dali_pipeline_kwargs.keys() - set(known):
            raise TypeError(f"Compose has no argument {name!r}.{suggest(name, known)}")
        self.op_list = _checked(op_list)
        self._num_threads = None if num_threads is None else numbers("num_threads", num_threads, int, (1,), 1)[0]
        self._device_id = dali_pipeline_kwargs.get("device_id")
        self._draws = seeded(dali_pipeline_kwargs.get("seed"))

    def __call__(self, data_input: Any) -> Any:
        pool = _pool(self._num_threads, os.getpid()) if self._num_threads else None
        is_default = pool is None and self._device_id is None
        with nullcontext() if is_default else ndd.EvalContext(thread_pool=pool, device_id=self._device_id):
            return _exported(_chain(self.op_list, data_input, self._draws or Draws()))

    def _apply(self, images: Images, draws: Draws) -> Images:
        return _imported(_chain(self.op_list, images, self._draws or draws))


class RandomApply(Transform):
    """Applies all of `op_list` to an image with probability `p`, or else none."""

    def __init__(self, op_list: Sequence[Callable[[Any], Any]], p: float = 0.5, device: str = "cpu") -> None:
        super().__init__(device)
        self.op_list, self.p = _checked(op_list), probability(p)

    def _apply(self, images: Images, draws: Draws) -> Images:
        chosen = draws.chosen(len(images), self.p)
        return images.where(chosen, lambda some: _imported(_chain(self.op_list, some, draws)))


class PILToTensor(Transform):
    """Makes a PIL image a uint8 tensor of [C, H, W], without scaling it."""

    def _apply(self, images: Images, draws: Draws) -> Images:
        return replace(images, is_pil=False)


class ToPureTensor(PILToTensor):
    """Makes the result a plain tensor, even for a PIL image."""


class ToPILImage(Transform):
    """Makes one image a PIL image. Floats run from 0 to 1."""

    def _apply(self, images: Images, draws: Draws) -> Images:
        if len(images) > 1:
            raise ValueError(f"ToPILImage takes one image, not a batch of {len(images)}.")
        if images.dtype.is_floating_point:
            images = images.cast(torch.float32)
            images = images.having(ndd.math.floor(images.data * 255)).cast(torch.uint8)
        return replace(images, is_pil=True, leading=())


@cache
def _pool(num_threads: int, process: int) -> Any:
    """Kept outside `Compose`, which is sent to other processes."""
    return ndd.ThreadPool(num_threads)


def _checked(op_list: Any) -> list[Any]:
    if not isinstance(op_list, Sequence | torch.nn.ModuleList) or not all(map(callable, op_list)):
        raise TypeError(f"'op_list' must be a list of transforms, not {op_list!r:.60}.")
    return list(op_list)


def _chain(op_list: Sequence[Any], value: Any, draws: Draws) -> Any:
    for transform in op_list:
        if isinstance(transform, Transform) and type(transform).__call__ in (Transform.__call__, Compose.__call__):
            value = run_transform(transform, _imported(value), draws)
        else:
            value = transform(_exported(value))
    return value


def _imported(value: Any) -> Images:
    return value if isinstance(value, Images) else Images.of(value)


def _exported(value: Any) -> Any:
    return value.export() if isinstance(value, Images) else value


def run_transform(transform: Transform, images: Images, draws: Draws) -> Images:
    return transform._apply(images.on(transform.device), draws)
