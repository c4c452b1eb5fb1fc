"""From a call's id in a part of a trace to its id in the whole."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from urtrace.read.arrays import Array
from urtrace.read.frame import Frame
from urtrace.read.source import Source
from urtrace.read.stream import Stream


class Located(NamedTuple):
    """A column for each."""

    id: Array  # in its part
    process: Array  # in the whole
    tid: Array
    start: Array


def located(frame: Frame, rows: Array) -> Array:
    """The columns of `Located`, for some rows of a part's frame."""
    process = frame.process[rows] + frame.source.first_process
    return np.stack([frame.id[rows], process, frame.tid[rows], frame.start[rows]])


def whole_ids(
    source: Source, parts: list[Source], calls: Located, damaged: Collection[str]
) -> Array:
    """Adds the calls of other parts that come first. It opens only the chunks that span one of
    these times, or are of a `damaged` process: the headers count the rest."""
    if len(parts) == 1 or not len(calls.id):
        return calls.id
    part_of = np.repeat(np.arange(len(parts)), [len(part.processes) for part in parts])
    order = np.argsort(calls.start, kind="stable")
    ids, process, tid, start = (column[order] for column in calls)
    part, met = part_of[process], np.zeros(len(ids), bool)
    stream = Stream(source, 1)
    for chunk in sorted(source.chunks.values(), key=lambda c: (source.start_of(c), c.key)):
        base, number = source.start_of(chunk), source.process_numbers[chunk.process]
        low, high = np.searchsorted(start, [base, base + chunk.span + 1])
        count, foreign = chunk.visible, part != part_of[number]
        if low < high or (chunk.process in damaged and high < len(ids)):
            frame = Frame(source, [stream.open(chunk)], 0)
            times = frame.start[~frame.hidden]
            here, count = slice(low, high), len(times)
            before, until = (np.searchsorted(times, start[here], s) for s in ("left", "right"))
            # Calls that start together are in the order of their chunks.
            met[here] |= (process[here] == number) & (tid[here] == chunk.tid) & (until > before)
            ids[here] += np.where(met[here], before, until) * foreign[here]
        ids[high:] += count * foreign[high:]
    unsorted: Array = ids[np.argsort(order)]
    return unsorted
