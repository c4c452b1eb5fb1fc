"""Objects that the application still held when it exited."""

import os
from collections.abc import Iterator

import numpy as np

from urtrace.analysis import roles
from urtrace.analysis.amounts import counted, size
from urtrace.analysis.finding import ERROR, WARNING, Finding, Tally
from urtrace.analysis.memory import holds_memory
from urtrace.analysis.rules.abandoned import Abandoned
from urtrace.analysis.scan import Scan
from urtrace.read.arrays import ALWAYS, NEVER, lookup
from urtrace.read.process import Process

_REGISTERED = "fat_binary"  # by code that the compiler adds, which the application cannot change
_ADVICE = {
    "event": "Release each event that a call returns, or pass NULL if it is not needed.",
    "allocation": "Free it once the device has finished with it.",
}


class Leaks:
    def __init__(self) -> None:
        self._leaked, self._held = Tally(), Tally()
        self._abandoned = Abandoned()
        self._resets: dict[int, int] = {}

    def add(self, scan: Scan) -> None:
        frame, table, types = scan.frame, scan.table, scan.types
        rows = scan.rows(roles.frees_everything)
        self._resets.update(
            zip(frame.process[rows].tolist(), frame.end[rows].tolist(), strict=True)
        )
        is_python = np.array([_is_python(p) for p in scan.batch.processes], bool)
        self._abandoned.add(scan, wanted=bool(is_python.any()))
        if not scan.batch.last:
            return
        processes, process = scan.batch.processes, table["process"]
        ended = scan.sure & scan.ended
        reset = np.array([self._resets.get(n, ALWAYS) for n in range(len(processes))], np.int64)
        counts = np.array([name != _REGISTERED for name in types.names], bool)
        counts &= np.array(types.releasable, bool)
        left = scan.ledger.own & (table["death"] == NEVER) & (table["references"] > 0)
        left &= ended[process] & counts[table["type"]]
        is_hip = np.array([api == "hip" for api in types.apis], bool)[table["type"]]
        left &= ~is_hip | (table["birth"] > reset[process])

        # Python does not promise to finalise what is still reachable at exit, so its libraries keep
        # contexts and caches to the end. What outlives its context is lost in any language.
        context = scan.positions(scan.ledger.context)
        orphaned = (scan.ledger.context >= 0) & (lookup(table["death"], context, 0) != NEVER)
        excused = is_python[process] & ~orphaned
        excused &= ~self._abandoned.growing(scan, left & excused)
        sizes = scan.ledger.bytes * holds_memory(scan)
        for tally, chosen in (self._leaked, left & ~excused), (self._held, left & excused):
            handles = np.flatnonzero(chosen)
            references = table["references"][handles]
            tally.add(scan, None, handles, size=sizes[handles], note=references.astype(str).item)

    def findings(self) -> Iterator[Finding]:
        for group in self._leaked:
            kind = str(group.object).partition("#")[0]
            message = f"{group.made}, was never released"
            if group.note != "1":
                message += f": {group.note} references remain"
            if group.count > 1:
                message += f". In all, {counted(group.count, f'such {kind}')} leaked"
            message += f" ({size(group.bytes)})." if group.bytes else "."
            advice = _ADVICE.get(kind, "Release it once for its creation and once for each retain.")
            yield group.finding("leak", ERROR, message, advice)
        for group in self._held:
            others = f", with {group.count - 1:,} more like it" if group.count > 1 else ""
            amount = f" ({size(group.bytes)})" if group.bytes else ""
            message = f"{group.made}, was still held when Python exited{others}{amount}."
            advice = "Nothing, unless the count grows with the length of the run."
            yield group.finding("held-at-exit", WARNING, message, advice)


def _is_python(process: Process) -> bool:
    return os.path.basename(process.executable).startswith(("python", "pypy"))
