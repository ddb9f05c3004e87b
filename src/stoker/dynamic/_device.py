"""Where data lies and operators run."""

from __future__ import annotations

import sys
import threading
from typing import Any, ClassVar, TypeAlias

from stoker._data import dlpack
from stoker._device import driver
from stoker.errors import InvalidType, InvalidValue


class _Entered(threading.local):
    def __init__(self) -> None:
        self.devices: list[Device] = []


_ENTERED = _Entered()


class Device:
    """The CPU, or one GPU: "cpu", "gpu" or "gpu:1". Inside a `with` block on a GPU, a plain "gpu" means that one."""

    CPU: ClassVar[Device]

    def __init__(self, name: str, device_id: int | None = None) -> None:
        kind, colon, number = name.partition(":")
        if kind == "mixed":
            raise InvalidValue('there is no "mixed" device in dynamic mode. Write device="gpu".')
        if kind not in ("cpu", "gpu", "cuda") or (colon and not number.isdecimal()):
            raise InvalidValue(f'a device is "cpu", "gpu" or "gpu:N", not {name!r}.')
        if colon and device_id is not None:
            raise InvalidValue(f"{name!r} already has a number. Leave the other out.")
        device_id = int(number) if colon else device_id
        if device_id is not None and (kind == "cpu" or not isinstance(device_id, int) or device_id < 0):
            raise InvalidValue(f"only a GPU has a number, counted from 0, so {kind!r} cannot have {device_id!r}.")
        self.device_type = "cpu" if kind == "cpu" else "gpu"
        self.device_id = self.default_device_id(self.device_type) if device_id is None else device_id

    @staticmethod
    def current() -> Device:
        """The device of the innermost `with` block; or else this thread's GPU, if there is one."""
        if _ENTERED.devices:
            return _ENTERED.devices[-1]
        return Device.CPU if driver.why_no_gpu() else Device("gpu")

    @staticmethod
    def default_device_id(device_type: str) -> int | None:
        return None if device_type == "cpu" else current_gpu()

    @staticmethod
    def type_from_dlpack(dev_type: int) -> str:
        if int(dev_type) not in (dlpack.CPU, dlpack.CUDA_HOST, dlpack.CUDA, dlpack.CUDA_MANAGED):
            raise InvalidValue(f"DLPack device type {dev_type} is not supported. Use the CPU or a CUDA GPU.")
        return "cpu" if int(dev_type) in (dlpack.CPU, dlpack.CUDA_HOST) else "gpu"

    @staticmethod
    def from_dlpack(dlpack_device: tuple[int, int]) -> Device:
        """Takes what `__dlpack_device__` gives."""
        kind, number = dlpack_device
        return Device.CPU if Device.type_from_dlpack(kind) == "cpu" else Device("gpu", int(number))

    def __enter__(self) -> Device:
        _ENTERED.devices.append(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _ENTERED.devices.pop()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device) and self.device_id == other.device_id

    def __hash__(self) -> int:
        return hash(self.device_id)

    def __str__(self) -> str:
        return "cpu" if self.device_id is None else f"gpu:{self.device_id}"

    def __repr__(self) -> str:
        return f"Device({str(self)!r})"


Device.CPU = Device("cpu")
DeviceLike: TypeAlias = Any
"""A Device, its name, or a torch.device."""


def device(obj: DeviceLike, id: int | None = None) -> Device | None:
    """The Device for a Device, a name such as "gpu:1" or "cuda", or a torch.device. None gives None."""
    if isinstance(obj, str):
        return Device(obj, id)
    if id is not None:
        raise InvalidValue("'id' goes only with a device's name, as in device('gpu', 1).")
    if obj is None or isinstance(obj, Device):
        return obj
    if type(obj).__module__ == "torch" and type(obj).__name__ == "device":
        return Device.CPU if obj.type == "cpu" else Device(obj.type, obj.index)
    raise InvalidType(f"a device is a name, an ndd.Device or a torch.device, not {type(obj).__name__}.")


def gpu_number(obj: DeviceLike, present: int | None) -> int | None:
    """Where data on `present` should go. None stands for the CPU; a plain "gpu" leaves it on the GPU it is on."""
    if obj is None or (present is not None and obj in ("gpu", "cuda")):
        return present
    return current_gpu() if obj == "gpu" else (device(obj) or Device.CPU).device_id


def entered_device() -> Device:
    """What another thread must enter to use this thread's GPU. It does not start CUDA."""
    uses_cuda = "torch" in sys.modules and sys.modules["torch"].cuda.is_initialized()
    return Device("gpu") if uses_cuda or any(entered != Device.CPU for entered in _ENTERED.devices) else Device.CPU


def current_gpu() -> int:
    for entered in reversed(_ENTERED.devices):
        if entered.device_id is not None:
            return entered.device_id
    return 0 if driver.why_no_gpu() else driver.current_device()
