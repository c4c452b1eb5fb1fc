"""Threads that wait for the device after every launch, or every few."""

from collections.abc import Iterator

import numpy as np

from urtrace.analysis import roles
from urtrace.analysis.amounts import duration
from urtrace.analysis.finding import WARNING, Finding, Tally
from urtrace.analysis.operands import blocks
from urtrace.analysis.scan import Scan
from urtrace.analysis.threads import Previous, RunningCount

FEW_LAUNCHES, MANY_WAITS = 8, 10


class FrequentWaits:
    def __init__(self) -> None:
        self._launches, self._previous = RunningCount(), Previous()
        self._waits, self._launched = Tally(), Tally()

    def add(self, scan: Scan) -> None:
        frame = scan.frame
        waiting = scan.having(roles.waits) & scan.own & ~frame.failed
        for read in scan.groups(roles.touches_memory):
            waiting[read.rows] = blocks(read)
        rows = np.flatnonzero(waiting & frame.returned & scan.unfiltered_rows)
        launched = np.zeros(len(frame), bool)
        launched[scan.launches] = True
        total = self._launches.before(scan, launched, rows)
        since = total - self._previous.of(scan, rows, total)
        chosen = (since > 0) & (since <= FEW_LAUNCHES)
        if not chosen.any():
            return
        rows, since = rows[chosen], since[chosen]
        queues = scan.handle_of("queue", rows)
        objects = np.where(queues >= 0, queues, scan.handle_of("event", rows))
        self._waits.add(scan, rows, objects, cost=frame.duration[rows])
        self._launched.add(scan, rows, objects, count=since)

    def findings(self) -> Iterator[Finding]:
        for key, group in self._waits.groups.items():
            if group.count >= MANY_WAITS:
                each = round(self._launched.groups[key].count / group.count)
                often = "every launch" if each == 1 else f"every {each} launches"
                first = f" The first is on {group.made}." if group.object else ""
                message = (
                    f"{group.call} waits for the device after {often}:"
                    f" {group.count:,} waits took {duration(group.cost_ns)}.{first}"
                )
                advice = "Queue more work before waiting, and read results back less often."
                yield group.finding("wait-after-launch", WARNING, message, advice)
