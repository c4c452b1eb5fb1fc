"""The times that the collector read from the runtime: calls of the mark urtrace_command."""

from typing import NamedTuple

import numpy as np

from urtrace.read.arrays import Array, mix
from urtrace.read.cursor import slots
from urtrace.read.frame import Frame
from urtrace.read.signatures import MARKS_API

TIMED, UNTIMED, NO_WORK = range(3)  # as in collectors/device/harvest.h
FIELDS = ("index", "clock", "queued", "start", "end", "lane", "outcome")


class Marks(NamedTuple):
    key: Array  # of the submitting call
    seen: Array  # on the host's clock
    clock: Array
    queued: Array
    start: Array
    end: Array
    outcome: Array

    @classmethod
    def join(cls, parts: list["Marks"]) -> "Marks":
        empty = cls._make(np.empty(0, np.int64) for _ in cls._fields)
        return cls._make(map(np.concatenate, zip(empty, *parts, strict=True)))


def call_keys(process: Array, lane: Array, index: Array) -> Array:
    return mix(process.astype(np.int64) << 32 | lane, index)


def command_marks(frame: Frame) -> list[Marks]:
    found = []
    for signature, every in frame.groups(
        lambda s: (s.api, s.name) == (MARKS_API, "urtrace_command")
    ):
        if tuple(slot.parameter.name for slot in signature.inputs.slots) != FIELDS:
            continue
        rows = every[every >= frame.again]
        index, clock, queued, start, end, lane, outcome = (
            slot.cursor.integers(slot.parameter.shape).view(np.int64)
            for slot in slots(frame, signature, rows)
            if not slot.output
        )
        key = call_keys(frame.process[rows], lane, index).view(np.int64)
        found.append(Marks(key, frame.start[rows], clock, queued, start, end, outcome))
    return found
