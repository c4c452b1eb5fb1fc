"""The named spans that a program marks with urtrace_range_begin and urtrace_range_end."""

import numpy as np
import pyarrow as pa

from urtrace.read import values
from urtrace.read.arrays import firsts, mix
from urtrace.read.cursor import slots
from urtrace.read.frame import Frame
from urtrace.read.signatures import MARKS_API

BEGINS = {"urtrace_range_begin": True, "urtrace_range_end": False}
MARKS = pa.schema(
    {
        "serial": pa.int64(),
        "process": pa.int32(),
        "tid": pa.uint32(),
        "name": pa.string(),
        "time_ns": pa.int64(),
        "begins": pa.bool_(),
    }
)


def marks(frame: Frame) -> pa.Table:
    tables = [MARKS.empty_table()]
    for signature, every in frame.groups(lambda s: s.api == MARKS_API and s.name in BEGINS):
        if signature.inputs.slots:
            rows = every[every >= frame.again]
            name = values.strings(next(slots(frame, signature, rows)).cursor).fill_null("")
            begins = np.full(len(rows), BEGINS[signature.name])
            columns = [frame.serial[rows], frame.process[rows], frame.tid[rows], name]
            tables.append(pa.table([*columns, frame.start[rows], begins], schema=MARKS))
    return pa.concat_tables(tables).sort_by("serial")


def pair(marked: pa.Table) -> pa.Table:
    """An end closes its thread's latest open range of that name."""
    process, tid, time, begins = (
        marked[name].to_numpy() for name in ("process", "tid", "time_ns", "begins")
    )
    names = marked["name"].combine_chunks().dictionary_encode().indices.to_numpy()
    stack = mix(process, tid, names)
    order = np.argsort(stack, kind="stable")
    # A begin and its end are at one height of their stack, with nothing else there in between.
    height = np.cumsum(np.where(begins[order], 1, -1)) + ~begins[order]
    place = mix(stack[order], height)
    by_place = np.argsort(place, kind="stable")
    order = order[by_place]
    closes = np.flatnonzero(~firsts(place[by_place]) & ~begins[order])
    duration = np.full(len(time), -1)
    duration[order[closes - 1]] = time[order[closes]] - time[order[closes - 1]]
    table = marked.select(["name", "process", "tid"]).append_column("start_ns", marked["time_ns"])
    return table.append_column("duration_ns", pa.array(duration, mask=duration < 0)).filter(begins)
