"""The CPU quota that Docker, Kubernetes, Slurm or systemd has set for this process."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

_QUOTA_FILES = {"cgroup2": ("cpu.max",), "cgroup": ("cpu.cfs_quota_us", "cpu.cfs_period_us")}


@cache
def cpu_quota(process: str = "/proc/self") -> float:
    """In cores: the least of its group's and those above it, or infinity."""
    least = math.inf
    with suppress(OSError, ValueError):
        for folder, kind in _groups(Path(process)):
            with suppress(OSError, ValueError):  # "max" is no number
                quota, period = map(int, " ".join((folder / name).read_text() for name in _QUOTA_FILES[kind]).split())
                least = min(least, quota / period) if quota > 0 else least
    return least


def _groups(process: Path) -> Iterator[tuple[Path, str]]:
    own = {}
    for line in (process / "cgroup").read_text(errors="surrogateescape").splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers or "cpu" in controllers.split(","):
            own["cgroup" if controllers else "cgroup2"] = Path(group)
    mounts = (process / "mountinfo").read_text(errors="surrogateescape")
    for root, place, kind in re.findall(r"^(?:\S+ ){3}(\S+) (\S+) .* - (cgroup2?) ", mounts, re.MULTILINE):
        if kind in own:
            # A container sees only its own part of the tree, mounted as the whole.
            within = own[kind].relative_to(root) if own[kind].is_relative_to(root) else Path()
            yield from ((place / group, kind) for group in (within, *within.parents))
