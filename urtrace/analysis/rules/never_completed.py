"""Waits that cannot end, because they depend on a user event that was never completed."""

from collections.abc import Iterator

import numpy as np

from urtrace.analysis import roles
from urtrace.analysis.amounts import duration
from urtrace.analysis.finding import ERROR, WARNING, Finding, Tally
from urtrace.analysis.operands import blocks
from urtrace.analysis.scan import Scan
from urtrace.read.arrays import NEVER, NONE, Array, lookup

_MAX_HOPS = 64  # from queue to queue, within one batch


class NeverCompleted:
    def __init__(self) -> None:
        # For each event and queue: the id of an open user event that holds it up, and since when.
        self._cause: Array = np.empty(0, np.int64)
        self._since: Array = np.empty(0, np.int64)
        self._stuck: dict[int, Tally] = {}  # by user event
        self._left = Tally()  # at the end; a group has a note if its process still runs

    def add(self, scan: Scan) -> None:
        self._follow(scan)
        for tally in self._stuck.values() if scan.batch.last else ():
            for group in tally:
                group.note = "running" if scan.batch.processes[group.call.process].running else ""
                self._left.merge(group)

    def _follow(self, scan: Scan) -> None:
        cause = self._cause = scan.align(self._cause, NONE)
        since = self._since = scan.align(self._since, NEVER)
        if len(rows := scan.rows(roles.makes_user_event)):
            made = scan.handle_of("event", rows, output=True)
            made = made[made >= 0]
            cause[made], since[made] = scan.ids[made], scan.table["birth"][made]
        if len(rows := scan.rows(roles.completes_user_event)):
            completed = lookup(scan.ids, scan.handle_of("event", rows))
            freed = np.isin(cause, completed)
            cause[freed], since[freed] = NONE, NEVER
            self._stuck = {k: v for k, v in self._stuck.items() if k not in completed}
        if not (cause >= 0).any():
            return
        stuck = ~scan.frame.returned & scan.own & scan.sure[scan.frame.process]
        waiting = scan.having(roles.waits)
        for read in scan.groups(roles.touches_memory, stuck):
            waiting[read.rows] = blocks(read)
        causes = self._spread(scan)
        for row in np.flatnonzero(stuck & waiting & (causes >= 0)).tolist():
            ended = scan.batch.processes[scan.frame.process[row]].end_ns or 0
            event, waited = causes[[row]], max(0, ended - int(scan.frame.start[row]))
            tally = self._stuck.setdefault(int(event[0]), Tally())
            tally.add(scan, np.array([row]), scan.positions(event), cost=waited)

    def findings(self) -> Iterator[Finding]:
        for group in self._left:
            running = bool(group.note)
            state = "has not been completed yet" if running else "was never completed"
            event = f"{group.made}," if group.object else "a user event"
            spent = f" It waited for {duration(group.cost_ns)}." if group.cost_ns else ""
            message = f"{group.call} waits for {event} which {state}.{spent}{group.times}"
            advice = "Call clSetUserEventStatus on every path, with an error code on failure."
            yield group.finding("never-completed", WARNING if running else ERROR, message, advice)

    def _spread(self, scan: Scan) -> Array:
        """A command that is held up holds up its event and its queue. Gives each row's cause."""
        mentions, cause, since = scan.mentions, self._cause, self._since
        relevant = scan.types.of_kinds("event", "queue")[mentions.type] & (scan.found >= 0)
        taken = np.flatnonzero(relevant & ~mentions.output)
        enqueued = scan.having(lambda s: bool(s.function.enqueues)) & ~scan.frame.failed
        is_queue = scan.types.of_kinds("queue")[mentions.type]
        heirs = np.flatnonzero(relevant & enqueued[mentions.row] & (mentions.output | is_queue))
        causes = np.full(len(scan.frame), NONE)
        for _ in range(_MAX_HOPS):
            held = taken[since[scan.found[taken]] <= mentions.time[taken]]
            causes[mentions.row[held]] = cause[scan.found[held]]
            new = heirs[causes[mentions.row[heirs]] >= 0]
            new = new[mentions.time[new] < since[scan.found[new]]][::-1]  # the earliest stays
            if not len(new):
                break
            cause[scan.found[new]] = causes[mentions.row[new]]
            since[scan.found[new]] = mentions.time[new]
        return causes
