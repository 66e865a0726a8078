"""The cores and the memory that this process may use."""

import ctypes
import os
import platform
from pathlib import Path

import psutil

MEMBERSHIP, CONTROL_GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def core_count() -> int:
    """Count the cores in the process's affinity, which `taskset` and job schedulers narrow."""
    return os.process_cpu_count() or 1


def memory_bytes() -> int:
    """Give the machine's memory, or the limit of a container or a scheduled job if that is less."""
    limits = [file.read_text().strip() for file in _limit_files() if os.access(file, os.R_OK)]
    return min([psutil.virtual_memory().total, *(int(n) for n in limits if n.isdigit())])


def release_memory() -> None:
    """Give back the freed heap that glibc would keep: some 100 MB after each compilation."""
    if platform.system() == "Linux" and platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def _limit_files() -> list[Path]:
    """List where Linux may keep a limit: for each control group of the process, and its parents."""
    lines = MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else []
    files = []
    for _, controller, path in (line.split(":", 2) for line in lines):
        if controller in ("", "memory"):  # versions 2 and 1
            name = "memory.limit_in_bytes" if controller else "memory.max"
            group = Path(path.lstrip("/"))
            files += [CONTROL_GROUPS / controller / own / name for own in (group, *group.parents)]
    return files
