"""Where each call and range goes: its ids, its trace and its parent."""

import functools
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from urtrace.analysis.batch import Batch
from urtrace.analysis.current_spans import CurrentSpans
from urtrace.analysis.enclosing import OpenRanges
from urtrace.export.columns import Integers, numbers
from urtrace.export.otlp.ids import Ids, Kind, record_numbers
from urtrace.export.otlp.parts import Parts
from urtrace.read.arrays import NONE, Array, find, firsts, mix, split_by
from urtrace.read.frame import Frame
from urtrace.read.signatures import Signature
from urtrace.spec import work

# The rows of a matrix that has a column for each span. The first three are its SpanIds.
HIGH, LOW, SPAN, PARENT = range(4)
ROOT = 4  # the part's root, or the program's own span; zero if that was not sampled
OUTSIDE = 5  # the parent of the outermost call
OUTERMOST = 6
PART = 7  # NONE in a trace of the program's own
REQUEST = slice(8, 11)  # the ids of the program's own span, if its trace was full
_ROWS = 11


class Recall:
    """Columns of a matrix, kept from batch to batch by ascending id."""

    def __init__(self, rows: int) -> None:
        self.ids: Array = np.empty(0, np.int64)
        self.values: Array = np.empty((rows, 0), np.int64)

    def add(self, ids: Integers, values: Array) -> None:
        if len(ids):
            self.ids, self.values = np.r_[self.ids, ids], np.c_[self.values, values]

    def keep(self, which: Array) -> None:
        self.ids, self.values = self.ids[which], self.values[:, which]

    def get(self, ids: Integers) -> Array:
        """Zeros for an id that is not here."""
        at = find(self.ids, ids)
        if not len(self.ids):
            return np.zeros((len(self.values), len(ids)), np.int64)
        found: Array = self.values.take(at, axis=1) * (at >= 0)
        return found


class Places(NamedTuple):
    records: Array  # a column for each row of the frame
    submitters: Array  # the rows of the frame that may submit a command
    ranges: pa.Table  # those open at any time in the batch
    of_ranges: Array  # a column for each of them
    enclosing: Array  # each call's innermost range, or NONE


class Placer:
    """Takes a trace a batch at a time, in order."""

    def __init__(self, ids: Ids, parts: Parts) -> None:
        self._ids, self._parts = ids, parts
        self._current, self._open_ranges = CurrentSpans(), OpenRanges()
        self._ranges = Recall(_ROWS)  # by serial
        self._open_calls = Recall(_ROWS + 1)  # with their ends
        self._submits = functools.cache(_submits)

    def advance(self, batch: Batch) -> Places:
        frame, around = batch.frame, self._open_ranges.advance(batch)
        serials, shown = numbers(around.ranges["serial"]), np.flatnonzero(~frame.hidden)
        begins = serials[around.carried :] - frame.serial[-1:] + len(frame) - 1
        weight = (~frame.hidden).astype(np.int8)
        for _, rows in frame.groups(self._submits):
            weight[rows] += (batch.nest.parent[rows] == NONE) & ~frame.hidden[rows]
        weight[begins], weight[: frame.again] = 1, 0
        places = self._in_traces(frame, weight, (weight > 0) & (batch.nest.parent == NONE))

        ranges = np.c_[self._ranges.get(serials[: around.carried]), places[:, begins]]
        if len(serials):
            rows = np.r_[begins, shown]
            inside = np.r_[around.of_ranges[around.carried :], around.of_calls]
            together = (inside != NONE) & (ranges[ROOT].take(inside) == places[ROOT].take(rows))
            places[PARENT, rows[together]] = ranges[SPAN].take(inside[together])
            ranges[PARENT, around.carried :] = places[PARENT, begins]
        self._ranges.ids, self._ranges.values = serials, ranges
        places[OUTSIDE], places[OUTERMOST] = places[PARENT], places[SPAN]
        self._nest(batch, places, shown)
        submitters = [rows[~frame.hidden[rows]] for _, rows in frame.groups(self._submits)]
        rows = np.sort(np.concatenate([shown[:0], *submitters]))
        return Places(places, rows[rows >= frame.again], around.ranges, ranges, around.of_calls)

    def _in_traces(self, frame: Frame, weight: Array, outermost: Array) -> Array:
        places = np.zeros((_ROWS, len(frame)), np.int64)
        places[SPAN] = self._ids.spans(Kind.RECORD, frame.process, record_numbers(frame))
        current, own = self._current.of(frame), np.empty(0, np.int64)
        if current is not None:
            under = np.flatnonzero(current[SPAN])
            fits = self._parts.fit(mix(*current[:SPAN, under]), weight[under])
            fits |= current[3, under] == 0
            own, rest = under[fits], under[~fits]
            weight[own], outermost[own], places[REQUEST, rest] = 0, False, current[:3, rest]
        places[PART] = part = self._parts.deal(frame.process, frame.start, weight, outermost)
        runs = np.flatnonzero(firsts(part) | firsts(frame.process))
        roots = self._ids.roots(frame.process[runs], part[runs])
        for row, words in zip((HIGH, LOW, ROOT), roots, strict=True):
            places[row] = words.repeat(np.diff(runs, append=len(frame)))
        if current is not None:
            high, low, span, sampled = current[:, own]
            places[[[HIGH], [LOW], [ROOT]], own] = high, low, span * (sampled != 0)
            places[PART, own] = NONE
        places[PARENT] = places[ROOT]
        return places

    def _nest(self, batch: Batch, places: Array, shown: Array) -> None:
        """Moves each nested call to where its outermost call is."""
        frame, nest, earlier = batch.frame, batch.nest, self._open_calls
        again, new = np.split(shown, [np.searchsorted(shown, frame.again)])
        at = find(earlier.ids, frame.id[again])
        places[:, again], earlier.values[-1, at] = earlier.values[:-1, at], frame.end[again]
        nested, ids = new[nest.depth[new] > 0], frame.id[new]
        for _, which in split_by(nest.depth[nested]):
            rows = nested[which]
            parents = find(ids, nest.parent[rows])
            old = parents < 0
            _inherit(places, rows[old], earlier.get(nest.parent[rows[old]])[:-1], slice(None))
            _inherit(places, rows[~old], places, new[parents[~old]])
        still = new[frame.end[new] >= frame.horizon]
        earlier.keep(earlier.values[-1] >= frame.horizon)
        earlier.add(frame.id[still], np.vstack([places[:, still], frame.end[still]]))


def _inherit(places: Array, rows: Array, source: Array, parents: Array | slice) -> None:
    places[PARENT][rows] = source[SPAN][parents]
    for field in HIGH, LOW, ROOT, OUTSIDE, OUTERMOST, PART:
        places[field][rows] = source[field][parents]


def _submits(signature: Signature) -> bool:
    return work.is_command(signature.function, signature.spec)
