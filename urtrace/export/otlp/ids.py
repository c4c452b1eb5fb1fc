"""Trace and span ids that depend on the trace alone, so that every export gives the same."""

from enum import IntEnum
from hashlib import blake2b

import numpy as np
from opentelemetry.trace import SpanContext, get_current_span
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from urtrace.export.columns import Integers
from urtrace.export.otlp.model import SpanIds
from urtrace.read.arrays import Array
from urtrace.read.frame import Frame
from urtrace.read.process import Process

_ODD = 0x9E3779B97F4A7C15
_KIND_SHIFT, _LANE_SHIFT = 61, 42


class Kind(IntEnum):
    RECORD = 0  # a call, or a range by its beginning
    COMMAND = 1  # by its submitting call
    PART = 2  # the root of one of a process's traces; part 0 is the process's own span
    FINDING = 3  # no span: a key for the ledger


def record_numbers(frame: Frame) -> Array:
    """Where each record lies in its process. Unlike a call's `id`, no other record can move it."""
    lane, index = frame.in_lanes()
    numbers: Array = lane << _LANE_SHIFT | index
    return numbers & (1 << _KIND_SHIFT) - 1


def key_of(kind: Kind, number: Integers) -> Array:
    return number.astype(np.int64, copy=False) | kind << _KIND_SHIFT


class Ids:
    """Ids for the spans of a trace's processes, which `process` arguments index."""

    def __init__(self) -> None:
        self.seeds: Array = np.empty((3, 0), np.int64)
        # From TRACEPARENT, or zero. A caller that was not sampled has no trace to join.
        self.callers: SpanIds = np.empty((3, 0), np.int64)
        self.parents: SpanIds = np.empty((3, 0), np.int64)

    def learn(self, processes: list[Process]) -> None:
        if new := processes[self.seeds.shape[1] :]:
            names = (f"{process.name!a} {process.boot!a}".encode() for process in new)
            seeds = _words(b"".join(blake2b(name, digest_size=24).digest() for name in names))
            self.seeds = np.c_[self.seeds, seeds]
            spans = [_caller(process) for process in new]
            ids = _words(b"".join(s.trace_id.to_bytes(16) + s.span_id.to_bytes(8) for s in spans))
            self.callers = np.c_[self.callers, ids]
            self.parents = np.c_[self.parents, ids * [span.trace_flags.sampled for span in spans]]

    def spans(self, kind: Kind, process: Integers, number: Integers) -> Array:
        """Distinct within a process, since `keys` can undo each step."""
        return scramble(key_of(kind, number) ^ self.seeds[2].take(process))

    def keys(self, process: Integers, span_ids: Integers) -> Array:
        ids = span_ids.view(np.uint64)
        keys: Array = ((ids ^ ids >> 32) * np.uint64(pow(_ODD, -1, 1 << 64))).view(np.int64)
        keys ^= self.seeds[2].take(process)
        return keys

    def roots(self, process: Integers, part: Integers) -> SpanIds:
        traces = scramble(self.seeds[:2, process] ^ part)
        called = (part == 0) & (self.parents[2, process] != 0)
        traces[:, called] = self.parents[:2, process[called]]
        return np.vstack([traces, self.spans(Kind.PART, process, part)])


def scramble(words: Array) -> Array:
    mixed = words.view(np.uint64) * np.uint64(_ODD)
    mixed ^= mixed >> 32
    return mixed.view(np.int64)


def _words(data: bytes) -> Array:
    return np.frombuffer(data, ">i8").reshape(-1, 3).T.astype(np.int64)


def _caller(process: Process) -> SpanContext:
    carrier = {"traceparent": process.env.get("TRACEPARENT", "")}
    return get_current_span(TraceContextTextMapPropagator().extract(carrier)).get_span_context()
