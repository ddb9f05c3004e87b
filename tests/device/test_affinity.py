import ctypes
import os
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

import pytest
from support.pipelines import environment

from stoker import Pipeline, fn
from stoker._device import affinity, driver

CORES = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
pytestmark = pytest.mark.skipif(len(CORES) < 2, reason="needs Linux and two cores")
NVML = """
int nvmlInit_v2() { return 0; }
int nvmlShutdown() { return 0; }
int nvmlDeviceGetHandleByPciBusId_v2(const char* id, void** handle) { return 0; }
int nvmlDeviceGetCpuAffinity(void* handle, unsigned n, unsigned long* words) {
  words[CORE / 64] = 1ul << CORE % 64;
  return 0;
}
"""


def is_worker(task):
    with suppress(FileNotFoundError, ProcessLookupError):  # some other thread, which has ended
        return Path(f"/proc/self/task/{task}/comm").read_text().strip() == "stoker-worker"
    return False


def cores_of_workers(**options):
    """In the order that they started. Ids rise from that of `marker`, and may wrap round."""
    (marker := threading.Thread()).start()
    before = set(os.listdir("/proc/self/task"))
    with Pipeline(1, 2, **options) as pipe:
        pipe.set_outputs(fn.random.uniform(shape=[1 << 20]), fn.random.uniform().gpu())
    with pipe:
        pipe.run()
        workers = filter(is_worker, map(int, set(os.listdir("/proc/self/task")) - before))
        in_order = sorted(workers, key=lambda task: (task < marker.native_id, task))
        return [sorted(os.sched_getaffinity(task)) for task in in_order]


@pytest.mark.parametrize("set_affinity", [False, True])
def test_the_mask_pins_each_worker(set_affinity):
    with environment(DALI_AFFINITY_MASK=f"{CORES[1]}, {CORES[0]}"):
        assert cores_of_workers(set_affinity=set_affinity) == [[CORES[1]], [CORES[0]]]
    assert cores_of_workers() == [CORES, CORES] == [sorted(os.sched_getaffinity(0))] * 2


@pytest.mark.parametrize(("mask", "saying"), [("0", "1 CPU.*num_threads is 2"), (f"{CORES[0]},99999", "CPU 99999")])
def test_a_mask_that_cannot_be_met_is_refused(mask, saying):
    with environment(DALI_AFFINITY_MASK=mask), pytest.raises(RuntimeError, match=f"DALI_AFFINITY_MASK.*{saying}"):
        cores_of_workers()


def test_set_affinity_keeps_to_the_cores_that_nvml_names_unless_it_is_disabled(tmp_path, monkeypatch):
    driver.get_gpu(0)
    command = ["cc", "-shared", "-fPIC", f"-DCORE={CORES[1]}", "-x", "c", "-", "-o", tmp_path / "nvml.so"]
    subprocess.run(command, input=NVML, text=True, check=True)
    load = ctypes.CDLL
    monkeypatch.setattr(
        ctypes, "CDLL", lambda name, *more: load(tmp_path / "nvml.so" if "nvidia-ml" in str(name) else name, *more)
    )
    assert cores_of_workers(set_affinity=True) == [[CORES[1]]] * 2
    with environment(DALI_DISABLE_NVML=1):
        assert cores_of_workers(set_affinity=True) == [CORES[0::2], CORES[1::2]]


@pytest.mark.gpu
def test_nvml_names_some_usable_cores():
    assert affinity.cores_near(driver.get_gpu(0)) & set(CORES)
