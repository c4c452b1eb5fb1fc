"""The calls that start in a stretch of time, from only the chunks that can hold them."""

from collections.abc import Collection, Iterator

import numpy as np

from urtrace.analysis.batch import batches
from urtrace.analysis.calls import Column
from urtrace.read.skipping import holding, skipping, spanning
from urtrace.read.source import Source


def columns_between(
    source: Source, start: int, end: int, functions: Collection[str]
) -> Iterator[dict[str, Column]]:
    """From `start` up to, but without, `end`. Columns that only earlier calls fill are left out."""
    read = spanning(source, start, end)
    if functions:
        read = holding(source, read, functions)
    early = -1  # the last id before the window
    for batch in batches(skipping(source, read), handles=False, only=read):
        columns = {n: c for n, c in batch.columns.items() if n not in ("depth", "registered_by")}
        ids, parent, times = (columns[name].values for name in ("id", "parent", "start_ns"))
        early = ids[times < start].max(initial=early)
        kept = (times >= start) & (times < end)
        if functions:
            codes, _, names = columns["function"]
            kept &= np.isin(codes, [c for name, c in (names or {}).items() if name in functions])
        columns["parent"] = Column(parent, parent <= early)
        yield {
            name: Column(values[kept], None if null is None else null[kept], categories)
            for name, (values, null, categories) in columns.items()
        }
