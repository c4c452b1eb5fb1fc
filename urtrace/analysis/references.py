"""Each object's reference count over time."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from urtrace.analysis.mentions import CREATES, DESTROYS, RELEASES
from urtrace.analysis.scan import Scan
from urtrace.read.arrays import Array, firsts, lasts, stable_order
from urtrace.read.arrow import arrow, positions

_DESTROYED = -(1 << 32)


class Changes(NamedTuple):
    """By handle, then by time."""

    mention: Array
    before: Array
    after: Array


class References:
    """Counts for the objects that were seen created. The counts of others are unknown."""

    def __init__(self) -> None:
        self._counts: Array = np.empty(0, np.int64)

    def add(self, scan: Scan) -> Changes:
        counts = self._counts = scan.align(self._counts, 0)
        effect = scan.mentions.effect
        which = np.flatnonzero((effect >= CREATES) & (effect <= DESTROYS))
        which = which[scan.ledger.maker[scan.found[which]] >= 0]
        which = which[np.argsort(scan.mentions.time[which], kind="stable")]
        which = which[stable_order(scan.found[which])]
        handle, effect = scan.found[which], effect[which]
        steps = np.select([effect == RELEASES, effect == DESTROYS], [-1, _DESTROYED], 1)
        totals, first = np.cumsum(steps), firsts(handle)
        after = counts[handle] + totals - (totals - steps)[first][np.cumsum(first) - 1]
        counts[handle[lasts(handle)]] = after[lasts(handle)]
        return Changes(
            which, *(np.where(n < _DESTROYED // 2, 0, n) for n in (after - steps, after))
        )


def reference_table(scans: Iterable[Scan]) -> pa.Table:
    references, tables = References(), []
    for scan in scans:
        mention, before, after = references.add(scan)
        handles = scan.found[mention]
        columns = {
            "time_ns": arrow(scan.mentions.time[mention]),
            "call": positions(scan.frame.id[scan.mentions.row[mention]]),
            "handle": arrow(scan.ids[handles]),
            "name": scan.names(handles),
            "change": arrow(after - before),
            "references": arrow(after),
        }
        tables.append(pa.table(columns))
    return pa.concat_tables(tables).sort_by("time_ns")
