"""Running Python in a new process, where there is no emulated GPU."""

import os
import socket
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


def run_ranks(count, *arguments, **options):
    """Runs a script under torchrun, on 127.0.0.1."""
    with socket.socket() as holder:
        # torchrun may listen on a port that is bound like this, and meanwhile the system gives it to nobody else.
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        address = "--master-addr=127.0.0.1", f"--master-port={holder.getsockname()[1]}"
        launcher = "-m", "torch.distributed.run", f"--nproc-per-node={count}", *address
        return run_python(*launcher, *arguments, GLOO_SOCKET_IFNAME="lo", **options)
