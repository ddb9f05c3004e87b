"""Which NVRTC a machine needs, and what to tell its owner when another is in the way."""

import ctypes
import threading
from contextlib import suppress
from importlib import metadata
from typing import Any

from stoker.errors import StokerError

_PACKAGES = {12: "nvidia-cuda-nvrtc-cu12", 13: "nvidia-cuda-nvrtc"}
_OLDEST_GPU_OF_13 = 75
_loading = threading.Lock()


def newest_usable(architecture: int, driver_version: int) -> int:
    """A major version. A driver loads nothing that a later one has compiled."""
    return 13 if driver_version >= 13000 and architecture >= _OLDEST_GPU_OF_13 else 12


def load_nvrtc(architecture: int, driver_version: int) -> Any:
    """The bindings, with a library behind them that suits the GPU and its driver."""
    from cuda.bindings import nvrtc

    usable = newest_usable(architecture, driver_version)
    with _loading:
        if usable == 12:  # cuda-bindings takes the library that is loaded already, or else the newest
            with suppress(metadata.PackageNotFoundError, OSError):
                for file in metadata.files(_PACKAGES[12]) or ():
                    if file.name == "libnvrtc.so.12":
                        ctypes.CDLL(str(file.locate()))
        try:
            found = nvrtc.nvrtcVersion()[1]
        except Exception as error:  # each release of cuda-bindings has its own exception for a missing library
            raise StokerError(
                f'NVRTC, which compiles the kernels, was not found. Run pip install ".[cuda{usable}]".'
            ) from error
    if found > usable:
        unsuited = f"sm_{architecture} GPUs" if driver_version >= 13000 else f"a CUDA {driver_version // 1000} driver"
        raise StokerError(
            f"NVRTC {found} is loaded, and does not work with {unsuited}. "
            f'Run pip uninstall {_PACKAGES[13]}, and then pip install ".[cuda{usable}]". '
            f"A framework that was built for CUDA {found} loads it too, and needs a build for CUDA {usable}."
        )
    if architecture < min(nvrtc.nvrtcGetSupportedArchs()[1]):
        raise StokerError(f"sm_{architecture} GPUs are too old for NVRTC {found}. Run the operators on the CPU.")
    return nvrtc
