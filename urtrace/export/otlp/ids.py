"""Trace and span ids that depend on the trace alone, so that every export gives the same."""

from enum import IntEnum
from hashlib import blake2b

import numpy as np
import pyarrow as pa
from opentelemetry.trace import SpanContext, get_current_span
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from urtrace.export.columns import BYTES, Coded, Integers, coded
from urtrace.export.otlp.model import SpanIds
from urtrace.read.process import Process


class Kind(IntEnum):
    CALL = 0
    RANGE = 1
    PART = 2  # the root of one of a process's traces; part 0 is the process's own span


class Ids:
    """Ids for the spans of a list of processes, which `process` arguments index."""

    def __init__(self, processes: list[Process]) -> None:
        self._names = [f"{p.host!a} {p.pid} {p.start_ns}".encode() for p in processes]
        digests = b"".join(blake2b(name, digest_size=8).digest() for name in self._names)
        self._seeds = np.frombuffer(digests, "<u8")
        self.callers = [_caller(process) for process in processes]

    def spans(self, kind: Kind, process: Integers, number: Integers) -> SpanIds:
        """Distinct within a process, since each step can be undone. None for a negative number."""
        ids: SpanIds = (number.astype(np.int64) * len(Kind) + kind).view(np.uint64)
        ids ^= self._seeds.take(process)
        ids *= np.uint64(0x9E3779B97F4A7C15)
        ids ^= ids >> np.uint64(32)
        ids[number < 0] = 0
        return ids

    def traces(self, process: Integers, part: Integers) -> Coded:
        pairs = coded(process.astype(np.int64) << 32 | part)
        traces = [self._trace(*divmod(pair, 1 << 32)) for pair in pairs.values.to_pylist()]
        return Coded(pa.array(traces, BYTES), pairs.codes)

    def _trace(self, process: int, part: int) -> bytes:
        if part == 0 and self.callers[process].is_valid:
            return self.callers[process].trace_id.to_bytes(16)
        return blake2b(b"%b %d" % (self._names[process], part), digest_size=16).digest()


def _caller(process: Process) -> SpanContext:
    carrier = {"traceparent": process.env.get("TRACEPARENT", "")}
    return get_current_span(TraceContextTextMapPropagator().extract(carrier)).get_span_context()
