"""The whole trace's tables of handles and translations."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from urtrace.analysis.batch import Batch
from urtrace.analysis.handle_table import HandleTable
from urtrace.analysis.mentions import HandleTypes
from urtrace.analysis.objects import handle_names
from urtrace.read import losses
from urtrace.read.arrays import ALWAYS, NEVER, Array
from urtrace.read.arrow import positions
from urtrace.read.process import Process

HARMLESS_LOSSES = {losses.UNSTORED, losses.UNTIMED, *losses.NO_SITES}  # these hide no release


class ObjectTables:
    def __init__(self, batches: Iterable[Batch]) -> None:
        self._retired, self._pairs = [], []
        for batch in batches:
            self._retired.append(batch.objects.retired)
            self._pairs.append(batch.objects.pairs)
        self._last = batch

    def handles(self) -> pa.Table:
        self._retired = [table := HandleTable.in_order(self._retired)]
        return handle_table(table, self._last)

    def translations(self) -> pa.Table:
        outer, inner, call = map(np.concatenate, zip(*self._pairs, strict=True))
        order = np.argsort(outer, kind="stable")
        return pa.table(
            {"outer": outer[order], "inner": inner[order], "call": positions(call[order])}
        )


def still_held(table: HandleTable, types: HandleTypes) -> Array:
    """Which handles the program has yet to release."""
    held: Array = (table["birth"] != ALWAYS) & (table["death"] == NEVER) & (table["references"] > 0)
    held &= np.array(types.releasable, bool)[table["type"]]
    return held


def complete_processes(last: Batch) -> Array:
    """For each process, whether a handle that it still holds is known to have leaked."""
    lost = last.losses.keys() - HARMLESS_LOSSES
    return np.array([not lost and _saw_every_release(p) for p in last.processes], bool)


def handle_table(table: HandleTable, last: Batch) -> pa.Table:
    types = last.objects.types
    handle_type, process = table["type"], table["process"]
    complete, held = complete_processes(last), still_held(table, types)

    def by_type(names: list[str]) -> pa.Array:
        return pa.array(names, pa.string()).dictionary_encode().take(handle_type)

    kernel_name = last.objects.kernel_names.names(table["kernel_name"])
    return pa.table(
        {
            "id": table["id"],
            "name": handle_names(types, handle_type, table["number"]),
            "process": process,
            "pid": np.array([p.pid for p in last.processes], np.uint32)[process],
            "api": by_type(types.apis),
            "type": by_type(types.names),
            "kind": by_type([types.kinds[kind] for kind in types.kind_of]),
            "address": table["address"],
            "created_by": positions(table["created_by"]),
            "released_by": positions(table["released_by"]),
            "bytes": pa.array(table["bytes"], mask=table["bytes"] == 0),
            "leaked": pa.array(held, mask=held & ~complete[process]),
            "kernel_name": kernel_name,
        }
    )


def _saw_every_release(process: Process) -> bool:
    partial = process.options.get("URTRACE_FILTER") or "excerpt" in process.notes
    return bool(process.exited) and not partial
