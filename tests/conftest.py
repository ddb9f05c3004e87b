"""Without a GPU, "gpu" and "mixed" operators run on an emulated one, and tests marked `gpu` are skipped."""

import gc

import pytest
from hypothesis import settings
from support import emulator

from stoker import _settings
from stoker._device import driver

NO_GPU = driver.why_no_gpu()

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")


def pytest_configure(config):
    if NO_GPU and not _settings.REQUIRE_GPU.get():
        emulator.install()


def pytest_collection_finish(session):
    gc.freeze()  # many tests collect garbage, and would each walk through all that the frameworks import


def pytest_runtest_setup(item):
    if NO_GPU and item.get_closest_marker("gpu"):
        (pytest.fail if _settings.REQUIRE_GPU.get() else pytest.skip)(f"needs a GPU: {NO_GPU}")


def pytest_report_header(config):
    return f"GPU: none ({NO_GPU})" if NO_GPU else f"GPU: {driver.get_gpu(0).name}"
