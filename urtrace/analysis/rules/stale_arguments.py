"""Launches of a kernel whose argument was released since it was set."""

from collections.abc import Iterator

import numpy as np

from urtrace.analysis import roles
from urtrace.analysis.bindings import Bindings
from urtrace.analysis.finding import Finding, Tally
from urtrace.analysis.rules.released import after_release, kept_alive_until, use_after_release
from urtrace.analysis.scan import Scan
from urtrace.read.arrays import ALWAYS, NEVER, lookup


class StaleArguments:
    def __init__(self) -> None:
        self._bindings, self._tally = Bindings(scalars=False), Tally()

    def add(self, scan: Scan) -> None:
        bindings, frame, death = self._bindings, scan.frame, scan.table["death"]
        bindings.advance(scan)
        given = np.flatnonzero(bindings.settings.handle >= 0)
        set_to = scan.positions(bindings.settings.handle[given])
        scan.uses.append((set_to, bindings.settings.time[given]))
        launches = np.flatnonzero(scan.having(roles.launches) & scan.own)
        launches = launches[scan.sure[frame.process[launches]]]
        if not len(launches):
            return
        # Seldom is anything launched between an object's release and the next setting.
        released = lookup(death, set_to, ALWAYS)
        after = np.searchsorted(frame.start[launches], released)
        if not (np.append(frame.start[launches], NEVER)[after] < bindings.until[given]).any():
            return
        rows, which = bindings.in_force(scan, launches)
        handles, times = bindings.objects(scan, which, frame.start[rows]), frame.start[rows]
        stale = lookup(np.maximum(death, kept_alive_until(scan)), handles, NEVER) < times
        rows, handles = rows[stale], handles[stale]
        scan.explained[rows] = True
        self._tally.add(scan, rows, handles, note=lambda at: after_release(scan, handles[at]))

    def findings(self) -> Iterator[Finding]:
        return (use_after_release(group, "launches a kernel on") for group in self._tally)
