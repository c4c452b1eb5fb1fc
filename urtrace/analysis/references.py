"""Each object's reference count over time."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from urtrace.analysis.mentions import CREATES
from urtrace.analysis.reference_counts import DESTROYED, Changes
from urtrace.analysis.scan import Scan
from urtrace.read.arrow import arrow, positions


def changes(scan: Scan) -> Changes:
    """For the objects that were seen created. The counts of others are unknown."""
    mention, *counts = scan.objects.handles.changes
    known = scan.ledger.maker.take(scan.found.take(mention)) >= 0
    before, after = (np.where(count < DESTROYED // 2, 0, count)[known] for count in counts)
    return Changes(mention[known], before, after)


def reference_table(scans: Iterable[Scan]) -> pa.Table:
    tables = []
    for scan in scans:
        created = np.flatnonzero(scan.mentions.effect == CREATES)
        creations = created, np.zeros_like(created), np.ones_like(created)
        mention, before, after = map(np.concatenate, zip(creations, changes(scan), strict=True))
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
    return pa.concat_tables(tables).sort_by([("time_ns", "ascending"), ("handle", "ascending")])
