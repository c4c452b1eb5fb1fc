"""How busy each device was, and how much its kernels and transfers overlapped."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from urtrace.analysis import transfers
from urtrace.analysis.command_groups import Keys, column, of_kinds
from urtrace.analysis.coverage import Coverage, Intervals
from urtrace.read.arrays import NEVER, NONE, split_by

LEAST_GAP_NS = 1_000_000
_COMPUTES = ("kernel", "command_buffer")
BUSY_KINDS = (*_COMPUTES, *transfers.KINDS)


class DeviceUse(NamedTuple):
    process: int
    device: str | None
    commands: int
    span_ns: int  # from the start of the first to the end of the last
    busy_ns: int
    utilisation: float
    kernel_ns: int
    transfer_ns: int
    overlap_ns: int  # with both a kernel and a transfer running
    concurrency: float  # commands running at once, on average, while it is busy


@dataclass
class _Device:
    commands: int = 0
    total: int = 0
    first: int = NEVER
    last: int = 0
    busy: Coverage = field(default_factory=lambda: Coverage(LEAST_GAP_NS))
    kernels: Coverage = field(default_factory=lambda: Coverage(NEVER))
    transfers: Coverage = field(default_factory=lambda: Coverage(NEVER))


class Utilisation:
    def __init__(self) -> None:
        self._keys = Keys("process", "device")
        self._devices: dict[int, _Device] = {}

    def add(self, commands: pa.Table) -> None:
        every = Intervals._make(column(commands, name) for name in ("start_ns", "end_ns", "call"))
        computes, moves = of_kinds(commands, *_COMPUTES), of_kinds(commands, *transfers.KINDS)
        timed = np.flatnonzero((every.start != NONE) & (computes | moves))
        for label, which in split_by(self._keys.of(commands, timed)):
            device, rows = self._devices.setdefault(label, _Device()), timed[which]
            work = every.take(rows)
            device.commands += len(rows)
            device.total += int((work.end - work.start).sum())
            device.first = min(device.first, int(work.start.min()))
            device.last = max(device.last, int(work.end.max()))
            device.busy.add(work)
            device.kernels.add(work.take(computes[rows]))
            device.transfers.add(work.take(moves[rows]))

    def merge(self, other: "Utilisation", first_process: int) -> None:
        """Takes in the devices of other processes, which are numbered from `first_process` on."""
        for (process, name), label in other._keys.labels.items():
            own = self._keys.labels[first_process + process, name] = len(self._keys.labels)
            self._devices[own] = other._devices[label]

    def rename_devices(self, names: dict[str, str]) -> None:
        self._keys.rename("device", names)

    def rows(self) -> list[DeviceUse]:
        return [use for use, _ in self._uses()]

    def gaps(self) -> Iterator[tuple[DeviceUse, Intervals]]:
        """Each device's idle stretches, tagged with the call whose work ended them."""
        return ((use, device.busy.gaps()) for use, device in self._uses())

    def _uses(self) -> Iterator[tuple[DeviceUse, _Device]]:
        for (process, name), label in self._keys.labels.items():
            device = self._devices[label]
            span, busy = device.last - device.first, device.busy.covered()
            kernels, moves = device.kernels.covered(), device.transfers.covered()
            shares = busy / max(span, 1), kernels, moves, max(0, kernels + moves - busy)
            at_once = device.total / max(busy, 1)
            yield DeviceUse(process, name, device.commands, span, busy, *shares, at_once), device
