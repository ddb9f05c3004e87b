"""Runs jax_cases.py in a process of its own: JAX needs its flags before it starts, and makes later forks warn."""

from importlib.util import find_spec
from pathlib import Path

import pytest
from support.programs import run_python

pytestmark = pytest.mark.skipif(find_spec("jax") is None, reason="needs JAX")


def run_cases(marks, **variables):
    cases = Path(__file__).with_name("jax_cases.py")
    run_python("-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", "-m", marks, cases, **variables)


def test_on_four_host_devices():
    run_cases("not gpu", JAX_PLATFORMS="cpu", XLA_FLAGS="--xla_force_host_platform_device_count=4")


@pytest.mark.gpu
def test_on_a_gpu():
    run_cases("gpu")
