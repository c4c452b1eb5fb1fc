"""How much was moved, and how fast."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from urtrace.analysis.command_groups import CommandGroups, of_kinds

KINDS = ("copy", "fill", "map", "unmap", "migrate")


class Transfer(NamedTuple):
    device: str | None
    kind: str
    direction: str | None
    commands: int
    bytes: int
    total_ns: int
    bytes_per_second: float | None  # of those that were timed
    p50_ns: int | None
    max_ns: int | None


class Transfers:
    def __init__(self) -> None:
        self._groups = CommandGroups("device", "kind", "direction")

    def add(self, commands: pa.Table) -> None:
        rows = np.flatnonzero(of_kinds(commands, *KINDS))
        self._groups.add(commands, rows, "start_ns", "end_ns")

    def merge(self, other: "Transfers") -> None:
        self._groups.merge(other._groups)

    def rename_devices(self, names: dict[str, str]) -> None:
        self._groups.rename("device", names)

    def rows(self) -> list[Transfer]:
        """By total time, the most first."""
        rows = []
        for key, count, size, timed_size, times in self._groups:
            rate = timed_size * 1e9 / times.total_ns if timed_size and times.total_ns else None
            sums = count, size, times.total_ns, rate, times.p50_ns, times.max_ns
            rows.append(Transfer._make((*key, *sums)))
        return sorted(rows, key=lambda row: (-row.total_ns, -row.bytes))
