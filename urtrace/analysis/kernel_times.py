"""Which kernels took the device's time, and how long each waited to start."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from urtrace.analysis.command_groups import CommandGroups, of_kinds


class KernelTime(NamedTuple):
    name: str
    launches: int
    timed: int
    total_ns: int
    p50_ns: int | None
    p90_ns: int | None
    p99_ns: int | None
    max_ns: int | None


class TimeByKernel:
    """By default from a kernel's start to its end."""

    def __init__(self, since: str = "start_ns", until: str = "end_ns") -> None:
        self._groups, self._between = CommandGroups("name"), (since, until)

    def add(self, commands: pa.Table) -> None:
        self._groups.add(commands, np.flatnonzero(of_kinds(commands, "kernel")), *self._between)

    def merge(self, other: "TimeByKernel") -> None:
        self._groups.merge(other._groups)

    def rows(self) -> list[KernelTime]:
        """By total time, the most first."""
        rows = [KernelTime(key[0], count, *times) for key, count, _, _, times in self._groups]
        return sorted(rows, key=lambda row: (-row.total_ns, row.name))


def launch_latency() -> TimeByKernel:
    return TimeByKernel("queued_ns", "start_ns")
