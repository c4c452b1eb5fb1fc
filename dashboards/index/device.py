"""The commands that the devices ran."""

from collections.abc import Collection, Iterator

import numpy as np
import pyarrow as pa

from urtrace.analysis.command_groups import column
from urtrace.analysis.device_work import DeviceWork
from urtrace.analysis.kernel_times import KernelTime
from urtrace.analysis.places import in_whole
from urtrace.analysis.transfers import Transfer
from urtrace.analysis.utilisation import DeviceUse
from urtrace.dashboards.index.merging import Merger
from urtrace.dashboards.index.spans import Kind, Row, Spans
from urtrace.export.columns import numbers
from urtrace.read.arrays import NONE, Array, lookup, mix
from urtrace.read.source import Source

SAMPLE = 20_000
UNTIMED = -1  # the level of the commands that are on no row of the timeline
_NAMES = ["process", "device", "queue_name", "name", "kind", "direction"]
_SIZES = ("global_size", "local_size")


class Device:
    def __init__(self) -> None:
        self.spans = Spans("call", call="i8", bytes="i8", **dict.fromkeys(_SIZES, "3i8"))
        self.kernels: list[KernelTime] = []
        self.transfers: list[Transfer] = []
        self.utilisation: list[DeviceUse] = []
        self._work = DeviceWork()

    def add(self, commands: pa.Table, part: Source, merger: Merger) -> None:
        if not len(commands):
            return
        commands = in_whole(commands, part)
        self._work.add(commands)
        start, end = column(commands, "start_ns"), column(commands, "end_ns")
        untimed = start == NONE

        def kinds_at(rows: Array) -> list[Kind]:
            names = commands.select(_NAMES).take(rows).to_pydict().values()
            return [
                Kind(Row(process, _lane(device, queue), level), name, kind, direction or "")
                for process, device, queue, name, kind, direction, level in zip(
                    *names, (untimed[rows] * UNTIMED).tolist(), strict=True
                )
            ]

        merger.add(
            self.spans.append,
            column(commands, "call"),
            start=np.where(untimed, column(commands, "queued_ns"), start),
            duration=np.maximum(end - start, 0),
            kind=self.spans.codes(mix(untimed, *(column(commands, n) for n in _NAMES)), kinds_at),
            **{name: column(commands, name) for name in ("call", "bytes")},
            **{name: _three(commands[name].combine_chunks()) for name in _SIZES},
        )

    def publish(self) -> None:
        self.kernels, self.transfers = self._work.kernels.rows(), self._work.transfers.rows()
        self.utilisation = self._work.utilisation.rows()

    def launches(self, kernel: str) -> Iterator[Array]:
        """The calls that launched a kernel, some at a time."""
        store, blocks = self.spans.store, self.spans.store.blocks()
        chosen = np.array([kind.name == kernel for kind in self.spans.kinds], bool)
        return (store.read("call", rows)[chosen[store.read("kind", rows)]] for rows in blocks)

    def sample(self, kinds: Collection[str], name: str | None = None) -> pa.Table:
        """Some columns of the commands of these kinds: all, or SAMPLE evenly spaced ones."""
        at, _ = self.spans.having(lambda k: k.api in kinds and name in (None, k.name), SAMPLE)
        store, known = self.spans.store, self.spans.kinds
        kind, start, size = (store.take(n, at) for n in ("kind", "start", "bytes"))
        untimed = np.array([k.row.level == UNTIMED for k in known], bool)[kind]
        columns = {
            "call": store.take("call", at),
            "kind": pa.array([k.api for k in known], pa.string()).take(kind),
            "direction": pa.array([k.result or None for k in known], pa.string()).take(kind),
            "bytes": pa.array(size, mask=size == NONE),
            "start_ns": pa.array(start, mask=untimed),
            "end_ns": pa.array(start + store.take("duration", at), mask=untimed),
        }
        for sizes in _SIZES:
            columns[sizes] = pa.FixedSizeListArray.from_arrays(store.take(sizes, at).ravel(), 3)
        return pa.table(columns)


def _lane(device: str | None, queue: str) -> str:
    return f"{queue} on {device}" if device else queue


def _three(lists: pa.Array) -> Array:
    """A row of three for each list, with NONE for what it lacks."""
    offsets = numbers(lists.offsets)
    at = offsets[:-1, None] + np.arange(3)
    return lookup(
        numbers(lists.values), np.where(at < offsets[1:, None], at, NONE).ravel()
    ).reshape(-1, 3)


def dimensions(sizes: list[int]) -> str:
    return " \N{MULTIPLICATION SIGN} ".join(f"{size:,}" for size in sizes if size != NONE)
