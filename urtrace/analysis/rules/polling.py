"""Threads that ask again and again whether the device has finished."""

from collections.abc import Iterator

import numpy as np

from urtrace.analysis import roles
from urtrace.analysis.amounts import duration
from urtrace.analysis.finding import WARNING, Finding, Tally
from urtrace.analysis.polls import polls
from urtrace.analysis.scan import Scan
from urtrace.analysis.threads import Previous, RunningCount
from urtrace.read.arrays import Array, firsts, lookup, mix, stable_order
from urtrace.read.keys import first_of, first_positions, index_in

IN_A_ROW = 20  # questions about one object, with nothing but flushes between them


class Polling:
    def __init__(self) -> None:
        self._others, self._previous, self._tally = RunningCount(), Previous(), Tally()
        self._open: list[Array] = [np.empty(0, np.uint64), *np.empty((3, 0), np.int64)]

    def add(self, scan: Scan) -> None:
        frame, asks = scan.frame, polls(scan)
        rows = np.flatnonzero(asks & scan.unfiltered_rows)
        run = self._others.before(scan, scan.own & ~asks & ~scan.having(roles.flushes), rows)
        if not len(rows):
            return
        events = scan.handle_of("event", rows)
        objects = np.where(events >= 0, events, scan.handle_of("queue", rows))
        keys = mix(frame.lane[rows], run, lookup(scan.ids, objects))
        first = first_of(keys)
        order = stable_order(first)
        starts = np.flatnonzero(firsts(first.take(order)))
        at, counts = order.take(starts), np.diff(starts, append=len(rows))
        earlier = lookup(self._open[1], index_in(self._open[0], keys.take(at)), 0)
        rank = np.empty(len(rows), np.int64)
        rank[order] = np.arange(1, len(rows) + 1) + np.repeat(earlier - starts, counts)
        self._keep([keys.take(at), earlier + counts, frame.lane[rows[at]], run[at]])

        spun = frame.start[rows] - self._previous.of(scan, rows, frame.start[rows])
        many = rank >= IN_A_ROW
        count = np.where(rank[many] == IN_A_ROW, IN_A_ROW, 1)
        self._tally.add(scan, rows[many], objects[many], count=count, cost=spun[many])

    def findings(self) -> Iterator[Finding]:
        for group in self._tally:
            first = f" The first asks about {group.made}." if group.object else ""
            message = (
                f"{group.call} asks {group.count:,} times, over {duration(group.cost_ns)},"
                f" whether the device has finished.{first}"
            )
            advice = "Wait for the event or the queue, or use a callback."
            yield group.finding("polling", WARNING, message, advice)

    def _keep(self, new: list[Array]) -> None:
        """The key, count, lane and run of what each thread's latest run has asked about."""
        keys, counts, lane, run = map(np.concatenate, zip(new, self._open, strict=True))
        latest = np.zeros(lane.max() + 1, np.int64)
        np.maximum.at(latest, lane, run)
        kept = np.flatnonzero(run == latest.take(lane))
        kept = kept[first_positions(keys[kept])]
        self._open = [keys[kept], counts[kept], lane[kept], run[kept]]
