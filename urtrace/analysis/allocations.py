"""Which USM, SVM or HIP allocation a pointer is in."""

from functools import cached_property

import numpy as np

from urtrace.analysis.handle_table import HandleTable
from urtrace.analysis.lifetimes import handle_keys
from urtrace.analysis.objects import FrameObjects
from urtrace.analysis.timeline import Timeline
from urtrace.read.arrays import ALWAYS, NONE, Array, lookup, runs, split_by

ALLOCATION = "allocation"


class _Cells:
    """Allocations of 2**n to 2**(n+1) bytes touch at most three cells of 2**n bytes. At any time,
    at most one of them begins in a cell and one reaches into it, so two look-ups settle a size."""

    def __init__(self, table: HandleTable, handles: Array, sizes: Array, bits: int) -> None:
        self._table, self._handles, self._bits = table, handles, bits
        self._start = table["address"].take(handles)
        self._end = self._start + sizes
        self._lowest, self._highest = self._start.min(), self._end.max()

    def around(self, process: Array, types: Array, addresses: Array, times: Array) -> Array:
        found = np.full(len(addresses), NONE)
        asking = np.flatnonzero((addresses >= self._lowest) & (addresses < self._highest))
        if not len(asking):
            return found
        (owner, timeline), address = self._timeline, addresses.take(asking)
        keys = handle_keys(process[asking], types[asking], 2 * (address >> self._bits))
        for begins_here in np.arange(2, dtype=np.uint64):
            cell = timeline.latest(keys + begins_here, times[asking])
            at = owner.take(cell)
            inside = (cell >= 0) & (self._start[at] <= address) & (address < self._end[at])
            found[asking] = np.maximum(found[asking], np.where(inside, self._handles[at], NONE))
        return found

    @cached_property
    def _timeline(self) -> tuple[Array, Timeline]:
        first = (self._start >> self._bits).astype(np.int64)
        counts = np.clip((self._end - 1 >> self._bits).astype(np.int64) - first + 1, 1, 3)
        cells, owner = runs(first, counts), np.repeat(np.arange(len(first)), counts)
        process, types, births = (
            self._table[name].take(self._handles.take(owner))
            for name in ("process", "type", "birth")
        )
        keys = handle_keys(process, types, 2 * cells + (cells == first.take(owner)))
        return owner, Timeline(keys, births)


class Allocations:
    """Those of one frame, which have these `sizes`."""

    def __init__(self, objects: FrameObjects, sizes: Array) -> None:
        self._handles, self._sizes = objects.handles, sizes
        self._types = objects.types

    def resolve(self, process: Array, types: Array, addresses: Array, times: Array) -> Array:
        """The latest object of that type that held each address by then, freed or not, or NONE."""
        table, timeline = self._handles.table, self._handles.timeline
        found = timeline.latest(handle_keys(process, types, addresses), times)
        found[lookup(table["birth"], found, ALWAYS) == ALWAYS] = NONE
        not_live = lookup(table["death"], found, ALWAYS) < times
        unsure = np.flatnonzero(not_live & self._types.of_kinds(ALLOCATION)[types])
        if len(unsure):
            asked = process[unsure], types[unsure], addresses[unsure], times[unsure]
            found[unsure] = np.maximum(found[unsure], self._around(*asked))
        return found

    def _around(self, process: Array, types: Array, addresses: Array, times: Array) -> Array:
        found = np.full(len(addresses), NONE)
        for cells in self._by_size:
            np.maximum(found, cells.around(process, types, addresses, times), out=found)
        # One whose own address has been reused may be gone from the next batch, so it never counts.
        hits = np.flatnonzero(found >= 0)
        latest = self._handles.timeline.latest(self._handles.table["key"][found[hits]], times[hits])
        found[hits[latest != found[hits]]] = NONE
        return found

    @cached_property
    def _by_size(self) -> list[_Cells]:
        table = self._handles.table
        is_allocation = self._types.of_kinds(ALLOCATION).take(table["type"])
        known = np.flatnonzero(is_allocation & (self._sizes > 0))
        sizes = self._sizes.take(known).astype(np.uint64)
        return [
            _Cells(table, known.take(which), sizes.take(which), bits)
            for bits, which in split_by(np.frexp(sizes)[1] - 1)
        ]
