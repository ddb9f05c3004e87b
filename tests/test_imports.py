"""Importing stoker stays light."""

from support.programs import run_python


def test_importing_stoker_loads_only_the_array_libraries():
    program = """
import sys
before = set(sys.modules)
import stoker
print(*{name.partition(".")[0] for name in sys.modules.keys() - before} - sys.stdlib_module_names)
"""
    loaded = {name for name in run_python("-c", program).stdout.split() if not name.startswith("_")}
    assert loaded - {"ml_dtypes", "cython_runtime"} == {"stoker", "numpy"}
