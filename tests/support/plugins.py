"""Building native plugins."""

import shutil
import subprocess
from pathlib import Path

import pytest

from stoker import sysconfig

EXAMPLE = Path(__file__).parents[2] / "examples/naive_histogram"
_COMMANDS = {
    "cc": ["-fPIC", "-std=c99", "-Wall", "-Werror"],
    "c++": ["-fPIC", "-x", "c++", "-fvisibility=hidden"],
    "nvcc": ["-Xcompiler", "-fPIC", "-x", "cu"],
}


def build_plugin(source, library, *flags, compiler="cc"):
    """`source` is a path, or the code itself."""
    program = shutil.which(compiler) or shutil.which(compiler, path="/usr/local/cuda/bin")
    if not program:
        pytest.skip(f"needs {compiler}")
    if isinstance(source, str):
        library.with_suffix(".c").write_text(source)
        source = library.with_suffix(".c")
    options = [*_COMMANDS[compiler], *sysconfig.get_compile_flags(), source, *flags, *sysconfig.get_link_flags()]
    subprocess.run([program, "-shared", *options, "-o", library], check=True)
    return library
