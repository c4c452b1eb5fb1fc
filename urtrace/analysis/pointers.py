"""The pointers that calls were given, and the allocation that each is in."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from urtrace.analysis.allocations import ALLOCATION
from urtrace.analysis.roles import matches
from urtrace.analysis.scan import Scan
from urtrace.read.arrays import ALWAYS, Array, lookup
from urtrace.read.arrow import arrow, texts
from urtrace.read.signatures import Signature
from urtrace.spec import model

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


def in_calls(scan: Scan, signature: Signature, name: str, addresses: Array, rows: Array) -> Array:
    """Resolves the handles of one type, or the pointers, that some calls were given."""
    types = np.full(len(rows), scan.types.number(signature, name))
    process, times = scan.frame.process[rows], scan.frame.start[rows]
    return scan.allocations.resolve(process, types, addresses, times)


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
