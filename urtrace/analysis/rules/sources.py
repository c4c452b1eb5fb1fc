"""What each program was made from."""

import numpy as np

from urtrace.analysis import roles
from urtrace.analysis.parameters import has_contents
from urtrace.analysis.scan import Scan
from urtrace.read.arrays import lookup

Source = tuple[tuple[str, str], ...]  # the kind and hash of each content


class Sources:
    def __init__(self) -> None:
        self._sources: dict[int, Source] = {}

    def add(self, scan: Scan) -> None:
        for read in scan.groups(lambda s: roles.makes_program(s) and has_contents(s)):
            contents = read.contents()
            rows = np.array([row for row, _, _ in contents], np.int64)
            programs = lookup(scan.ids, scan.handle_of("program", rows, output=True)).tolist()
            for program, (_, kind, digest) in zip(programs, contents, strict=True):
                if program >= 0:
                    self._sources[program] = (*self.of(program), (kind, digest))
        if len(rows := scan.rows(roles.specialises)):  # it is then no longer just its source
            for program in lookup(scan.ids, scan.handle_of("program", rows)).tolist():
                self._sources.pop(program, None)

    def of(self, program: int) -> Source:
        return self._sources.get(program, ())
