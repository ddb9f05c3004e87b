"""Running Python in a new process, where there is no emulated GPU."""

import os
import subprocess
import sys
from pathlib import Path

import stoker

_IMPORT_PATH = [str(Path(stoker.__file__).parents[1]), str(Path(__file__).parents[1])]


def run_python(*arguments, cwd=None, status=0, **variables):
    """Runs `python ARGUMENTS` with these environment variables, and checks its exit status. A hang fails the test."""
    search_path = os.pathsep.join(filter(None, [*_IMPORT_PATH, os.environ.get("PYTHONPATH")]))
    result = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | {"PYTHONPATH": search_path} | variables,
        capture_output=True,
        text=True,
        timeout=240,
    )
    assert result.returncode == status, f"{result.stdout}\n{result.stderr}"
    return result
