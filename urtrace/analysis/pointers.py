"""Which USM, SVM or HIP allocation a pointer is in."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from urtrace.analysis.lifetimes import handle_keys
from urtrace.analysis.objects import FrameObjects
from urtrace.analysis.roles import matches
from urtrace.analysis.scan import Scan
from urtrace.analysis.timeline import Timeline
from urtrace.read.arrays import ALWAYS, NONE, Array, lookup, mix, runs, split_by
from urtrace.read.arrow import arrow, texts
from urtrace.read.signatures import Signature
from urtrace.spec import model

ALLOCATION = "allocation"
_NOT_MEMORY = r"(?i).*(user_?data|native).*"
SCHEMA = pa.schema(
    {
        "call": pa.int64(),
        "parameter": pa.string(),
        "address": pa.uint64(),
        "allocation": pa.int64(),
        "name": pa.string(),
        "offset": pa.int64(),
    }
)


def resolve(
    objects: FrameObjects,
    sizes: Array,
    process: Array,
    types: Array,
    addresses: Array,
    times: Array,
) -> Array:
    """The latest object of that type that held each address by then, freed or not, or NONE."""
    table, timeline = objects.handles.table, objects.handles.timeline
    found = timeline.latest(handle_keys(process, types, addresses), times)
    found[lookup(table["birth"], found, ALWAYS) == ALWAYS] = NONE
    not_live = lookup(table["death"], found, ALWAYS) < times
    unsure = np.flatnonzero(not_live & objects.types.of_kinds(ALLOCATION)[types])
    if len(unsure):
        asked = process[unsure], types[unsure], addresses[unsure], times[unsure]
        found[unsure] = np.maximum(found[unsure], _around(objects, sizes, *asked))
    return found


def _around(
    objects: FrameObjects,
    every_size: Array,
    process: Array,
    types: Array,
    addresses: Array,
    times: Array,
) -> Array:
    """Allocations of 2**n to 2**(n+1) bytes touch at most three cells of 2**n bytes. At any time,
    at most one of them begins in a cell and one reaches into it, so two look-ups settle a size."""
    table, found = objects.handles.table, np.full(len(addresses), NONE)
    known = np.flatnonzero(objects.types.of_kinds(ALLOCATION)[table["type"]] & (every_size > 0))
    starts, sizes = table["address"][known], every_size[known].astype(np.uint64)
    for bits, which in split_by(np.frexp(sizes)[1] - 1):
        handles, start, end = known[which], starts[which], starts[which] + sizes[which]
        asking = np.flatnonzero((addresses >= start.min()) & (addresses < end.max()))
        if not len(asking):
            continue
        first = (start >> bits).astype(np.int64)
        counts = np.clip((end - 1 >> bits).astype(np.int64) - first + 1, 1, 3)
        cells, owner = runs(first, counts), np.repeat(np.arange(len(which)), counts)
        keys = handle_keys(table["process"][handles][owner], table["type"][handles][owner], cells)
        timeline = Timeline(mix(keys, cells == first[owner]), table["birth"][handles][owner])
        address = addresses[asking]
        asked = handle_keys(process[asking], types[asking], address >> bits)
        for begins_here in 0, 1:
            cell = timeline.latest(mix(asked, np.full(len(asked), begins_here)), times[asking])
            at = owner[cell]
            inside = (cell >= 0) & (start[at] <= address) & (address < end[at])
            found[asking] = np.maximum(found[asking], np.where(inside, handles[at], NONE))
    # One whose own address has been reused may be gone from the next batch, so it never counts.
    hits = np.flatnonzero(found >= 0)
    latest = objects.handles.timeline.latest(table["key"][found[hits]], times[hits])
    found[hits[latest != found[hits]]] = NONE
    return found


def in_calls(scan: Scan, signature: Signature, name: str, addresses: Array, rows: Array) -> Array:
    """`resolve` for the handles of one type, or the pointers, that some calls were given."""
    types = np.full(len(rows), scan.types.number(signature, name))
    process, times = scan.frame.process[rows], scan.frame.start[rows]
    return resolve(scan.objects, scan.ledger.bytes, process, types, addresses, times)


def pointer_table(scans: Iterable[Scan]) -> pa.Table:
    tables = [SCHEMA.empty_table()]
    for scan in scans:
        for read in scan.groups(lambda s: bool(_pointers(s)), ~scan.frame.hidden):
            for name in _pointers(read.signature):
                addresses = read.number(name)
                found = in_calls(scan, read.signature, ALLOCATION, addresses, read.rows)
                live = lookup(scan.table["death"], found, ALWAYS) >= scan.frame.start[read.rows]
                found, addresses = found[live], addresses[live]
                columns = [
                    arrow(scan.frame.id[read.rows[live]]),
                    texts([name]).take(arrow(np.zeros(len(found), np.int32))),
                    arrow(addresses),
                    arrow(scan.ids[found]),
                    scan.names(found),
                    arrow((addresses - scan.table["address"][found]).astype(np.int64)),
                ]
                tables.append(pa.table(columns, schema=SCHEMA))
    return pa.concat_tables(tables).sort_by("call")


def _pointers(signature: Signature) -> list[str]:
    parameters = signature.function.parameters if ALLOCATION in signature.spec.handles else ()
    addresses = (p.name for p in parameters if p.direction == "in" and p.shape == model.Address())
    return [name for name in addresses if not matches(_NOT_MEMORY, name)]
