"""How much of the machine this process may use. In a container that is less than the system reports."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

_MEMBERSHIP = Path("/proc/self/cgroup")
_GROUPS = Path("/sys/fs/cgroup")


def _words_in(file: Path) -> list[str]:
    try:
        return file.read_text(errors="replace").split()
    except OSError:  # not Linux, or the other version of control groups
        return []


def _groups(controller: str) -> Iterator[Path]:
    """The folders of our control group and of those above it, since each of their limits binds us."""
    for line in _words_in(_MEMBERSHIP):
        controllers, _, name = line.partition(":")[2].partition(":")
        # Version 1 has a tree for each controller. Version 2 has one tree, and names no controller.
        if not controllers or controller in controllers.split(","):
            group = Path(name.lstrip("/"))
            yield from (_GROUPS / controllers / folder for folder in (group, *group.parents))


def _limit(*files: Path) -> list[int]:
    """The numbers in these files, or none if they say "max" or -1, which mean that there is no limit."""
    words = [word for file in files for word in _words_in(file)]
    return list(map(int, words)) if all(map(str.isdecimal, words)) else []


def usable_cores() -> int:
    """Those that this process may run on, and no more than its quota of processor time keeps busy."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for group in _groups("cpu"):
        match _limit(group / "cpu.max") or _limit(group / "cpu.cfs_quota_us", group / "cpu.cfs_period_us"):
            case [quota, period]:
                cores = min(cores, math.ceil(quota / period))
    return cores


def usable_memory() -> int:
    """In bytes."""
    import psutil

    files = (group / name for group in _groups("memory") for name in ("memory.max", "memory.limit_in_bytes"))
    return min([psutil.virtual_memory().total, *(size for file in files for size in _limit(file))])
