"""The table of the sources, IL, binaries and logs that a trace's calls passed."""

from collections.abc import Iterable

import pyarrow as pa

from urtrace.analysis.batch import Batch
from urtrace.read import values
from urtrace.read.cursor import slots
from urtrace.read.search import Search
from urtrace.spec import model

SCHEMA = pa.schema(
    {"hash": pa.string(), "kind": pa.string(), "size": pa.uint64(), "call": pa.int64()}
)


def content_table(batches: Iterable[Batch]) -> pa.Table:
    """One row for each content, with the first call that passed it."""
    search = Search(lambda shape, _: isinstance(shape, model.Pointer) and bool(shape.content))
    tables = [SCHEMA.empty_table()]
    for frame in (batch.frame for batch in batches):
        for signature, rows in frame.groups(search.parameters):
            for slot in slots(frame, signature, rows):
                for pointer, cursor in search.find(slot.parameter.shape, slot.cursor):
                    assert isinstance(pointer, model.Pointer)
                    kind, digest, size = values.contents(pointer, cursor).flatten()
                    call = pa.array(frame.id[cursor.row], mask=frame.hidden[cursor.row])
                    tables.append(
                        pa.table([digest, kind.cast(pa.string()), size, call], SCHEMA.names)
                    )
    keys = SCHEMA.names[:-1]
    first = pa.concat_tables(tables).group_by(keys, use_threads=False).aggregate([("call", "min")])
    return first.select([*keys, "call_min"]).rename_columns(SCHEMA.names).sort_by("call")
