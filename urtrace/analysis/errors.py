"""Which calls failed: a count for each function and result, and the first such call."""

from typing import NamedTuple

import numpy as np

from urtrace.analysis.batch import Batch
from urtrace.read.keys import first_of


class Failure(NamedTuple):
    api: str
    function: str
    result: str
    calls: int
    first_id: int
    first_start_ns: int
    first_pid: int
    first_tid: int


class Errors:
    """Takes a trace a batch at a time, in order."""

    def __init__(self) -> None:
        self._found: dict[tuple[str, str, str], Failure] = {}

    def add(self, batch: Batch) -> None:
        frame = batch.frame
        if not frame.failed.any():
            return
        codes, names, errors = batch.results
        rows = np.flatnonzero(errors)
        first = first_of(frame.signature[rows].astype(np.int64) << 32 | codes[rows])
        counts = np.bincount(first)
        for at in np.flatnonzero(counts).tolist():
            row = rows[at]
            signature, pid = (
                frame.signatures[frame.signature[row]],
                batch.processes[frame.process[row]].pid,
            )
            key = signature.api, signature.name, names[codes[row]]
            new = Failure(
                *key, 0, int(frame.id[row]), int(frame.start[row]), pid, int(frame.tid[row])
            )
            known = self._found.get(key, new)
            self._found[key] = known._replace(calls=known.calls + int(counts[at]))

    def rows(self) -> list[Failure]:
        """In the order in which they first happened."""
        return list(self._found.values())
