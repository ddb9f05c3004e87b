"""Which cores a pipeline's workers are pinned to."""

import ctypes
import os

from stoker import _settings
from stoker._device.driver import Gpu
from stoker.errors import InvalidValue

_MASK_WORDS = 64


def worker_cores(num_threads: int, gpu: Gpu | None, set_affinity: bool) -> list[list[int]]:
    """The cores for each worker, or an empty list to leave them to the system."""
    mask = _settings.AFFINITY_MASK.get()
    if not (mask or set_affinity):
        return []
    if not hasattr(os, "sched_getaffinity"):
        raise InvalidValue("this system cannot pin threads. Leave out set_affinity, and unset DALI_AFFINITY_MASK.")
    usable = os.sched_getaffinity(0)
    if not mask:
        cores = sorted(usable & cores_near(gpu) or usable)
        return [cores[worker % len(cores) :: num_threads] for worker in range(num_threads)]
    if len(mask) != num_threads:
        raise InvalidValue(
            f"DALI_AFFINITY_MASK lists {len(mask)} CPU(s), but num_threads is {num_threads}. List one for each thread."
        )
    if not usable.issuperset(mask):
        raise InvalidValue(
            f"DALI_AFFINITY_MASK lists CPU {min(set(mask) - usable)}, but this process may use only {sorted(usable)}."
        )
    return [[core] for core in mask]


def cores_near(gpu: Gpu | None) -> set[int]:
    """Those on the GPU's own NUMA node, as NVML reports them. Empty if it cannot be asked."""
    if gpu is None or _settings.DISABLE_NVML.get():
        return set()
    try:
        nvml = ctypes.CDLL("libnvidia-ml.so.1")
    except OSError:
        return set()
    if nvml.nvmlInit_v2():
        return set()
    handle, words = ctypes.c_void_p(), (ctypes.c_uint64 * _MASK_WORDS)()
    try:
        if nvml.nvmlDeviceGetHandleByPciBusId_v2(gpu.bus_id().encode(), ctypes.byref(handle)):
            return set()
        nvml.nvmlDeviceGetCpuAffinity(handle, _MASK_WORDS, words)
    finally:
        nvml.nvmlShutdown()
    return {core for core in range(64 * _MASK_WORDS) if words[core // 64] >> core % 64 & 1}
