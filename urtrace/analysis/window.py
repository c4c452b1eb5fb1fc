"""The calls that start in a stretch of time, from only the chunks that can hold them."""

from collections.abc import Collection, Iterator

import numpy as np

from urtrace.analysis.batch import batches
from urtrace.analysis.calls import Column
from urtrace.read.arrays import NEVER
from urtrace.read.source import Source


class Window:
    """From `start` up to, but without, `end`."""

    def __init__(self, source: Source, start: int, end: int) -> None:
        self._source, self._start, self._end = source, start, end
        begun = [chunk for chunk in source.chunks.values() if source.start_of(chunk) < end]
        self.chunks = [chunk for chunk in begun if source.start_of(chunk) + chunk.span >= start]
        self._earlier = sum(c.visible for c in begun) - sum(c.visible for c in self.chunks)

    def columns(self, functions: Collection[str] | None) -> Iterator[dict[str, Column]]:
        """Without the columns that only the earlier calls could fill."""
        first = NEVER
        for batch in batches(self._source, handles=False, only=self.chunks):
            columns = {
                n: c for n, c in batch.columns.items() if n not in ("depth", "registered_by")
            }
            ids, parent, start = (columns[name].values for name in ("id", "parent", "start_ns"))
            kept = (start >= self._start) & (start < self._end)
            first = ids[kept].min(initial=first)
            if functions is not None:
                codes, _, names = columns["function"]
                kept &= np.isin(
                    codes, [c for name, c in (names or {}).items() if name in functions]
                )
            columns["id"] = Column(ids + self._earlier)
            columns["parent"] = Column(parent + self._earlier, parent < first)
            yield {
                name: Column(values[kept], None if null is None else null[kept], categories)
                for name, (values, null, categories) in columns.items()
            }
