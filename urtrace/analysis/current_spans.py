"""Which OpenTelemetry span each call was made under, in a program that called `instrument`."""

import numpy as np

from urtrace.analysis.timeline import Timeline
from urtrace.read.arrays import NEVER, Array, mix
from urtrace.read.cursor import slots
from urtrace.read.frame import Frame
from urtrace.read.signatures import MARKS_API

FIELDS = ("trace_high", "trace_low", "span", "sampled")


class CurrentSpans:
    """Give it every frame, in order."""

    def __init__(self) -> None:
        self._marks: Array = np.empty((2 + len(FIELDS), 0), np.int64)  # thread, serial, FIELDS

    def of(self, frame: Frame) -> Array | None:
        """FIELDS for each row of the frame, zero outside a span. None if all are outside."""
        groups = frame.groups(lambda s: (s.api, s.name) == (MARKS_API, "urtrace_span"))
        if not groups and not self._marks.size:
            return None
        threads, parts = mix(frame.process, frame.tid).view(np.int64), [self._marks]
        for signature, every in groups:
            if tuple(slot.parameter.name for slot in signature.inputs.slots) == FIELDS:
                rows = every[every >= frame.again]
                inputs = (slot for slot in slots(frame, signature, rows) if not slot.output)
                words = [s.cursor.integers(s.parameter.shape).view(np.int64) for s in inputs]
                parts.append(np.stack([threads[rows], frame.serial[rows], *words]))
        marks = np.concatenate(parts, axis=1)
        timeline = Timeline(marks[0], marks[1])
        self._marks = marks[:, ~timeline.superseded(NEVER) & (marks[4] != 0)]
        current: Array = np.pad(marks[2:], ((0, 0), (0, 1)))
        return current.take(timeline.latest(threads, frame.serial), axis=1)
