"""The findings of `stoker doctor`."""

import os
import platform
import re
from collections.abc import Iterator
from importlib import metadata
from typing import NamedTuple

import stoker
from stoker import _native, _settings
from stoker._device import compiler, driver
from stoker._device.memory import allocators
from stoker._device.nvrtc_choice import load_nvrtc

_CODECS = {"PNG": "PNG", "TIFF": "TIFF", "WebP": "WEBP", "AVIF": "AVIF", "JPEG XL": "JPEGXL", "JPEG 2000": "JPEG2K"}
_EXTRAS = {
    "audio": ("soundfile", "av"),
    "video": ("av", "opencv-python-headless"),
    "heic": ("pi-heif",),
    "numba": ("numba",),
    "fits": ("astropy",),
    "s3": ("botocore",),
    "gcs": ("google-cloud-storage",),
}
_FRAMEWORKS = ("torch", "jax", "tensorflow", "paddlepaddle", "ray")
_SLOW_WHEN = {
    "DALI_OPTIMIZE_GRAPH": False,
    "DALI_ENABLE_CSE": False,
    "DALI_USE_DEVICE_MEM_POOL": False,
    "DALI_USE_PINNED_MEM_POOL": False,
    "DALI_RESTRICT_PINNED_MEM": True,
    "STOKER_INSTRUCTION_SET": 0,
}


class CheckResult(NamedTuple):
    subject: str
    state: str
    remedy: str = ""
    is_error: bool = False  # pipelines will fail, rather than be slow or lack a feature


def examine() -> dict[str, list[CheckResult]]:
    return {
        "Installation": [
            CheckResult("stoker", f"{stoker.__version__}, in {compiler.PACKAGE}"),
            CheckResult("Python", f"{platform.python_version()} on {platform.system()} {platform.machine()}"),
            _cache(),
        ],
        "Devices": [*_processor(), *_gpus()],
        "Codecs": list(_codecs()),
        "Extras": list(_extras()),
        "Frameworks": [CheckResult(name, _version(name) or "not installed") for name in _FRAMEWORKS],
        "Settings": list(_effective_settings()),
    }


def _version(distribution: str) -> str | None:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None


def _cache() -> CheckResult:
    folder = _settings.cache_dir().absolute()
    existing = next(path for path in (folder, *folder.parents) if os.path.exists(path))
    if existing.is_dir() and os.access(existing, os.W_OK):
        return CheckResult("Cache", str(folder))
    remedy = "Set STOKER_CACHE_DIR to a folder that can be written, or kernels and indices are made again in every run."
    return CheckResult("Cache", f"{folder} cannot be written", remedy)


def _processor() -> Iterator[CheckResult]:
    usable, total = _settings.usable_cores(), os.cpu_count() or 1
    remedy = f"This process may use {usable} of {total} cores. For more, widen taskset or the job's CPU request."
    yield CheckResult("CPU", f"{usable} usable core(s)", remedy * (usable < min(total, 4)))
    sets = _settings.INSTRUCTION_SETS[: _native.BEST_INSTRUCTION_SET + 1]
    remedy = "This processor has no AVX2, so the CPU path is a few times slower. Use a GPU, or more threads."
    yield CheckResult("Instruction sets", ", ".join(sets), remedy * (len(sets) == 1))


def _gpus() -> Iterator[CheckResult]:
    if reason := driver.why_no_gpu():
        remedy = (
            "GPU operators will run on the CPU. To use a GPU, install NVIDIA's driver and run "
            'pip install ".[cuda13]", or ".[cuda12]" with a driver below 580 or a GPU older than Turing.'
        )
        yield CheckResult("GPU", f"none: {reason}", remedy)
        return
    for number in range(driver.gpu_count()):
        try:
            gpu = driver.get_gpu(number)
            load_nvrtc(gpu.architecture, gpu.driver_version)  # which a cached kernel would not need
            gpu.kernel("_operators/image/color.cu", "color")
            memory = f"{gpu.total_bytes() / 2**30:.0f} GiB, from {allocators.device(gpu).name}"
            yield CheckResult(f"GPU {number}", f"{gpu.name}, sm_{gpu.architecture}, {memory}")
        except (RuntimeError, MemoryError) as error:
            yield CheckResult(f"GPU {number}", "cannot be used", f"GPU {number}: {error}", is_error=True)


def _codecs() -> Iterator[CheckResult]:
    if _native.HAS_LIBJPEG:
        yield CheckResult("JPEG", "libjpeg-turbo, with region decoding")
    else:
        headers = "libjpeg-dev (Debian, Ubuntu), libjpeg-turbo-devel (Fedora) or jpeg-turbo (Homebrew)"
        yield CheckResult("JPEG", "imagecodecs: slow, and never on the GPU", f"Install {headers}, then stoker again.")
    remedy = "Run pip install --upgrade imagecodecs, from a wheel, which carries every codec."
    try:
        import imagecodecs
    except ImportError as error:
        yield CheckResult(", ".join(_CODECS), f"missing: {error}", remedy)
    else:
        for name, codec in _CODECS.items():
            is_there = getattr(imagecodecs, codec).available
            yield CheckResult(
                name, f"imagecodecs {imagecodecs.__version__}" if is_there else "missing", remedy * (not is_there)
            )
    yield CheckResult("BMP, GIF", f"Pillow {_version('pillow')}")
    yield CheckResult("PNM", "built in")


def _extras() -> Iterator[CheckResult]:
    for extra, distributions in _EXTRAS.items():
        versions = {name: _version(name) for name in distributions}
        state = ", ".join(f"{name} {version or 'missing'}" for name, version in versions.items())
        remedy = f'If you need {extra} support, run pip install ".[{extra}]" in stoker\'s source folder.'
        yield CheckResult(extra, state, remedy * (None in versions.values()))


def _effective_settings() -> Iterator[CheckResult]:
    for setting in _settings.every():
        try:
            value = setting.get()
        except ValueError as error:
            yield CheckResult(setting.name, "invalid", _without_passwords(str(error)), is_error=True)
            continue
        is_slow = setting.is_set and _SLOW_WHEN.get(setting.name) == value
        remedy = f"Unset {setting.name} for full speed, unless you need it." * is_slow
        yield CheckResult(setting.name, _without_passwords(_shown(setting)) + " (set)" * setting.is_set, remedy)
    try:
        yield CheckResult("Device allocator", _settings.device_allocator())
    except ValueError as error:
        yield CheckResult("Device allocator", "invalid", str(error), is_error=True)


def _shown(setting: _settings.Setting) -> str:
    value = setting.get()
    if setting is _settings.INSTRUCTION_SET:
        return _settings.INSTRUCTION_SETS[min(value, _native.BEST_INSTRUCTION_SET)]
    if setting is _settings.NUM_THREADS:
        return str(_settings.default_num_threads())
    if isinstance(value, tuple):
        value = ", ".join(map(str, value))
    return str(int(value) if isinstance(value, bool) else value) or "none"


def _without_passwords(text: str) -> str:
    """People paste this report into public threads."""
    return re.sub(r"[^/\s']*@", "***@", text)
