"""What a run's trace shows: where the program made calls, and what it left behind."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from urtrace.analysis.batch import Batch, batches
from urtrace.analysis.handles import ObjectTables
from urtrace.analysis.injected import KINDS
from urtrace.analysis.sites import Sites
from urtrace.read.arrays import NONE, Array, mix
from urtrace.read.frame import Frame
from urtrace.read.signatures import Signature


class Point(NamedTuple):
    """A function, and a place where the program itself calls it."""

    signature: Signature
    site: int  # in `Conduct.sites`
    key: int  # the collector's name for the place


class _KeyedSites(Sites):
    keys: Array | None = None

    def _keys(self, frame: Frame) -> Array | None:
        self.keys = super()._keys(frame)
        return self.keys


class Conduct:
    def __init__(self, trace: str) -> None:
        self.sites = _KeyedSites()
        self.points: dict[tuple[str, int], Point] = {}  # by function and key, as first called
        self.calls: Counter[tuple[str, int]] = Counter()
        self.was_injected = False
        self._own: list[Array] = []
        handles = ObjectTables(self._seen(batches(trace))).handles()
        leaked = handles.filter(handles["leaked"]).select(["kind", "created_by"]).to_pylist()
        own = np.concatenate(self._own)
        # What a runtime made beneath one of the program's objects is that object again.
        self.leaks = Counter(h["kind"] for h in leaked if own[h["created_by"]])

    def _seen(self, stream: Iterator[Batch]) -> Iterator[Batch]:
        for batch in stream:
            frame, columns, sites = batch.frame, batch.columns, self.sites.of(batch)
            self.was_injected |= bool((columns["injected"].values == KINDS["error"]).any())
            self._own.append(columns["depth"].values == 0)
            rows = np.flatnonzero(self._own[-1] & (sites != NONE))
            if self.sites.keys is not None and len(rows):
                keys, numbers = (v[~frame.hidden][rows] for v in (self.sites.keys, frame.signature))
                _, firsts, counts = np.unique(mix(keys, numbers), True, return_counts=True)
                for at, count in sorted(zip(firsts.tolist(), counts.tolist(), strict=True)):
                    point = Point(
                        frame.signatures[numbers[at]], int(sites[rows[at]]), int(keys[at])
                    )
                    self.points.setdefault((point.signature.name, point.key), point)
                    self.calls[point.signature.name, point.key] += count
            yield batch
