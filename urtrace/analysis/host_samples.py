"""Which call each thread was in at regular ticks, which grow longer to keep memory bounded."""

from collections import Counter

import numpy as np

from urtrace.analysis.coverage import Intervals
from urtrace.analysis.scan import Scan
from urtrace.read.arrays import Array, offsets_of

MOST = 1 << 17


class HostSamples:
    def __init__(self) -> None:
        self._tick_bits = 14
        self._parts = [np.empty((5, 0), np.int64)]  # start, end, process, thread and signature
        self._held = 0

    def add(self, scan: Scan) -> None:
        frame, bits = scan.frame, self._tick_bits
        sampled = ((frame.start ^ frame.end) >= 1 << bits) & frame.returned
        rows = np.flatnonzero(sampled & scan.own & (scan.batch.nest.parent < 0))
        columns = frame.start, frame.end, frame.process, frame.tid, frame.signature
        self._parts.append(np.array([column[rows] for column in columns], np.int64))
        self._held += len(rows)
        while self._held > MOST:
            calls, self._tick_bits = np.concatenate(self._parts, axis=1), self._tick_bits + 1
            calls = calls[:, calls[0] >> self._tick_bits != calls[1] >> self._tick_bits]
            self._parts, self._held = [calls], calls.shape[1]

    def during(self, gaps: Intervals, process: int, tid: int) -> Counter[int]:
        """About how long a thread spent in each signature, within some ordered intervals."""
        calls = self._parts[0] = np.concatenate(self._parts, axis=1)
        del self._parts[1:]
        start, end, _, _, signature = calls[:, (calls[2] == process) & (calls[3] == tid)]
        lengths = gaps.end - gaps.start

        def covered_before(times: Array) -> Array:
            ticks = times >> self._tick_bits << self._tick_bits
            gap = np.maximum(np.searchsorted(gaps.start, ticks, "right") - 1, 0)
            inside: Array = np.clip(ticks - gaps.start[gap], 0, lengths[gap])
            return np.array(offsets_of(lengths)[gap] + inside)

        spent = np.bincount(signature, covered_before(end) - covered_before(start))
        return Counter({number: int(spent[number]) for number in np.flatnonzero(spent).tolist()})
