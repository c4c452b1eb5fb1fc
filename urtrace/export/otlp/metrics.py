"""The metrics of a trace. They count every call, whether or not it becomes a span."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from opentelemetry.proto.metrics.v1.metrics_pb2 import Metric

from urtrace.analysis.memory import Memory
from urtrace.analysis.scan import Scan
from urtrace.export.columns import coded, numbers, present
from urtrace.export.otlp.command_spans import DeviceBatch
from urtrace.export.otlp.instruments import Durations, Level, Sum
from urtrace.export.otlp.places import PARENT
from urtrace.export.otlp.spans import Mapped
from urtrace.read.arrays import mix, split_by

_FUNCTION = "urtrace.api", "code.function.name"
_LONGEST_NAME = 200  # back ends refuse long labels, and templates make long names


class Metrics:
    """Takes a trace a batch at a time, in order."""

    def __init__(self) -> None:
        self._memory = Memory()
        self._calls = Durations("urtrace.call.duration", "s", "Time inside a call", *_FUNCTION)
        self._errors = Sum(
            "urtrace.call.errors", "{call}", "Failed calls", *_FUNCTION, "error.type"
        )
        self._kernels = Durations(
            "urtrace.kernel.duration", "s", "Time of a kernel on its device", "urtrace.kernel.name"
        )
        self._moved = Sum(
            "urtrace.transfer.size", "By", "Bytes copied, filled, mapped or migrated",
            "urtrace.command.kind", "urtrace.command.direction",
        )  # fmt: skip
        self._live = Level(
            "urtrace.memory.usage", "By", "Bytes allocated and not yet freed",
            "urtrace.device", "urtrace.memory.kind",
        )  # fmt: skip
        self._losses = Sum("urtrace.losses", "{loss}", "What the trace lacks", "urtrace.loss.cause")

    def add(self, mapped: Mapped, scan: Scan) -> None:
        batch, frame = scan.batch, scan.batch.frame
        rows = np.flatnonzero(frame.returned & ~frame.hidden)
        self._calls.add(
            frame.process[rows],
            frame.signature[rows],
            lambda number: (frame.signatures[number].api, frame.signatures[number].name),
            (frame.duration[rows], frame.end[rows]),
            (rows, mapped.calls.places[:PARENT], mapped.calls.kept),
        )
        if len(rows := np.flatnonzero(batch.errors)):
            results = mapped.calls.result
            columns = frame.process[rows], frame.signature[rows], results.codes[rows]
            _, firsts, counts = np.unique(mix(*columns), return_index=True, return_counts=True)
            for process, number, code, count in np.stack([*(c[firsts] for c in columns), counts]).T:
                signature, result = frame.signatures[number], results.values[code].as_py()
                self._errors.add(int(process), (signature.api, signature.name, result), int(count))
        if len(mapped.device.table):
            self._add_commands(mapped.device)
        self._memory.add(scan)
        peaks = self._memory.peaks()
        self._live.replace(Counter({(p.process, (p.device, p.kind)): p.final_bytes for p in peaks}))
        # They are of the whole trace, so only its first process has them.
        self._losses.replace(Counter({(0, (cause,)): n for cause, n in batch.losses.items()}))

    def collect(self, process: int, start: int, now: int) -> Iterator[tuple[Metric, int]]:
        """Each metric that has points, and how many."""
        every = self._calls, self._errors, self._kernels, self._moved, self._live, self._losses
        for instrument in every:
            metric, points = instrument.collect(process, start, now)
            if points:
                yield metric, points

    def _add_commands(self, device: DeviceBatch) -> None:
        table, names = device.table, coded(device.table["name"])
        is_kernel = numbers(pc.equal(table["kind"].cast(pa.string()), "kernel"))
        rows = np.flatnonzero(is_kernel & present(table["start_ns"]))
        start, end = numbers(table["start_ns"])[rows], numbers(table["end_ns"])[rows]
        self._kernels.add(
            numbers(table["process"])[rows],
            names.codes[rows],
            lambda code: (names.values[code].as_py()[:_LONGEST_NAME],),
            (end - start, end),
            (rows, device.ids, device.kept),
        )
        # Arrow's own grouping takes longer to import than a small trace takes to send.
        sized, sizes = np.flatnonzero(present(table["bytes"])), numbers(table["bytes"])
        keys = [coded(table[name]).take(sized) for name in ("process", "kind", "direction")]
        for _, at in split_by(coded(mix(*(key.codes for key in keys))).codes):
            process, kind, direction = (values[codes[at[0]]].as_py() for values, codes in keys)
            self._moved.add(process, (kind, direction), int(sizes[sized[at]].sum()))
