"""Without a GPU, "gpu" and "mixed" operators run on an emulated one, and tests marked `gpu` are skipped.

Any test may follow any other in a process, so each starts with the same seeds, and leaves no pipeline running.
"""

import gc
import os
import random
import secrets

import pytest
from hypothesis import settings
from hypothesis.internal.conjecture import providers
from support import emulator, waiting

import stoker.dynamic as ndd
from stoker import _settings
from stoker._device import driver
from stoker._engine import lane_threads
from stoker.dynamic._context import THREAD

NO_GPU = driver.why_no_gpu()

# Each worker that uses JAX would keep most of the GPU, and two of them leave the other tests none.
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")
# Hypothesis also draws the constants of whichever modules have been imported, which depends on the earlier tests.
providers._get_local_constants = lambda: providers._local_constants

# A worker that collected an earlier test's DALI pipeline would wait for threads that only the parent has.
os.register_at_fork(after_in_child=gc.freeze)


def pytest_configure(config):
    if NO_GPU and not _settings.REQUIRE_GPU.get():
        emulator.install()


def pytest_collection_finish(session):
    gc.freeze()  # many tests collect garbage, and would each walk through all that the frameworks import


def pytest_runtest_setup(item):
    if NO_GPU and item.get_closest_marker("gpu"):
        (pytest.fail if _settings.REQUIRE_GPU.get() else pytest.skip)(f"needs a GPU: {NO_GPU}")


@pytest.fixture(autouse=True)
def repeatable_draws():
    """Whatever is given no seed still gets a new one, but from a fixed sequence. Forked children draw their own."""
    seeds, process, randbits = random.Random(0), os.getpid(), secrets.randbits
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            secrets, "randbits", lambda bits: (seeds.getrandbits if os.getpid() == process else randbits)(bits)
        )
        from stoker.dynamic._generators import as_default

        with as_default(ndd.random.RNG()):
            yield


@pytest.fixture(autouse=True)
def own_pipelines():
    """Closing waits for a slow lane, instead of taking it for a stuck one. Pending dynamic calls are dropped."""
    with pytest.MonkeyPatch.context() as patch:
        for limit in ("_STUCK_SECONDS", "_BUSY_SECONDS"):
            patch.setattr(lane_threads, limit, waiting.DEADLINE / 2)
        earlier = waiting.executors()
        yield
        for executor in waiting.executors():
            if executor not in earlier:
                executor.close()
                executor.threads.stop()  # the collector may have closed it on a thread that could not wait
    THREAD.__init__()


def pytest_report_header(config):
    return f"GPU: none ({NO_GPU})" if NO_GPU else f"GPU: {driver.get_gpu(0).name}"
