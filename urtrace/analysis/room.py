"""Refuses a table that would not fit in memory, before the kernel kills the process."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from urtrace.analysis.amounts import size
from urtrace.errors import UrtraceError

Item = TypeVar("Item")
WORKING_SET = 256 << 20  # what a pass over a trace takes, whatever it keeps
WAY_OUT = "use trace.sql(...), or read a part with trace.calls_between(...) or trace.select(...)"


def need(amount: int) -> None:
    if amount > 0 and amount > (free := free_bytes()):
        raise UrtraceError(
            f"the table needs {size(amount)} or more of memory, and {size(free)} is free: {WAY_OUT}"
        )


def watched(items: Iterable[Item]) -> Iterator[Item]:
    """Stops when there is no room for a copy of what has been kept, as joining it takes."""
    before = _bytes_of("/proc/self/status", "VmRSS")
    for item in items:
        need(_bytes_of("/proc/self/status", "VmRSS") - before - WORKING_SET)
        yield item


def free_bytes() -> int:
    """On the machine, and under the limit of a container or a batch job."""
    used = _bytes_of("/proc/self/status", "VmRSS")
    return max(0, min([_bytes_of("/proc/meminfo", "MemAvailable"), *(n - used for n in _limits())]))


def _limits() -> Iterator[int]:
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controller, group = line.split(":", 2)
        name = "memory.limit_in_bytes" if controller else "memory.max"
        for folder in (Path(group[1:]), *Path(group[1:]).parents):
            path = Path("/sys/fs/cgroup", controller, folder, name)
            if path.exists() and (text := path.read_text().strip()).isdigit():
                yield int(text)


def _bytes_of(path: str, name: str) -> int:
    return int(re.findall(rf"{name}:\s*(\d+)", Path(path).read_text())[0]) << 10
