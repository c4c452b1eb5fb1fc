"""Programs that were built again from the same source, with the same options and devices."""

from collections.abc import Hashable, Iterator

import numpy as np

from urtrace.analysis import roles
from urtrace.analysis.amounts import counted, duration
from urtrace.analysis.finding import WARNING, Finding, Tally
from urtrace.analysis.rules.sources import Sources
from urtrace.analysis.scan import Scan
from urtrace.read.arrays import lookup


class Rebuilds:
    def __init__(self) -> None:
        self._sources, self._tally = Sources(), Tally()
        self._built: dict[Hashable, int] = {}  # by the call that first did

    def add(self, scan: Scan) -> None:
        self._sources.add(scan)
        frame, ledger, again = scan.frame, scan.ledger, []
        for read in scan.groups(roles.builds):
            programs = scan.handle_of("program", read.rows)
            devices = lookup(scan.ids, scan.handle_of("device", read.rows)).tolist()
            options = read.text("options|pOptions").to_pylist()
            for row, program, device, text in zip(
                read.rows, programs, devices, options, strict=True
            ):
                source = self._sources.of(int(scan.ids[program])) if program >= 0 else ()
                if not source or not frame.returned[row]:
                    continue
                # Loading a binary is the cheap way to get a program into another context.
                place = ledger.context if source[0][0] == "binary" else ledger.place
                key = frame.process[row], read.signature.name, source, text or "", place[program]
                first = self._built.setdefault((*key, device), int(frame.id[row]))
                if first != frame.id[row]:
                    again.append((row, program, first))
        rows, programs, firsts = np.array(again, np.int64).reshape(-1, 3).T
        note = firsts.astype(str).item
        self._tally.add(scan, rows, programs, note=note, cost=frame.duration[rows])

    def findings(self) -> Iterator[Finding]:
        for group in self._tally:
            message = (
                f"{group.call} builds {group.made}, as call {group.note} already had."
                f" {counted(group.count, 'repeated build')} took {duration(group.cost_ns)}."
            )
            advice = "Build each program once and keep it, or keep its binary for other contexts."
            yield group.finding("repeated-build", WARNING, message, advice)
