"""The tables of a trace, some rows at a time, with types that Parquet and CSV can hold."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from urtrace.analysis.ahead import read_ahead
from urtrace.analysis.handles import handle_table
from urtrace.analysis.places import Places, in_whole
from urtrace.export import calls
from urtrace.export.columns import Coded, flat, numbers, scatter
from urtrace.export.files.selection import Part, Selected
from urtrace.export.pieces import Plain, grouped
from urtrace.export.rows import join_whole
from urtrace.export.values import Json
from urtrace.read.arrow import positions
from urtrace.read.process import Process

Escape = Callable[[Plain], Plain]
_JSON = Json()
_PROCESSES = pa.schema(
    {
        "process": pa.int32(),
        "pid": pa.uint32(),
        "parent_pid": pa.uint32(),
        "host": pa.string(),
        "executable": pa.string(),
        "command": pa.list_(pa.string()),
        "rank": pa.int64(),
        "start_ns": pa.int64(),
        "end_ns": pa.int64(),
    }
)


def tables(
    selected: Selected, names: Sequence[str], escape: Escape | None = None
) -> Iterator[tuple[str, pa.Table]]:
    """Each table comes at least once, and always with the same columns. `escape` is applied to
    the pieces of `args`, which are far fewer than its rows."""
    for some in selected.by_shares(partial(_of_share, names, escape)):
        yield from some.items()
    yield from ((name, _AT_END[name](selected)) for name in names if name in _AT_END)


def _of_share(
    names: Sequence[str], escape: Escape | None, share: Selected
) -> Iterator[dict[str, pa.Table]]:
    places, makers = Places(share.source.processes), _BY_PART | {"calls": partial(_calls, escape)}

    def placed(table: pa.Table) -> pa.Table:
        return in_whole(places.beside(table) if share.whole.is_job else table, share.source)

    wanted = {name: makers[name] for name in names if name in makers}
    parts = share.parts(to_the_end=bool(wanted.keys() & {"handles", "translations"}))
    return read_ahead(
        {name: placed(make(share, part)) for name, make in wanted.items()} for part in parts
    )


def _calls(escape: Escape | None, _: Selected, part: Part) -> pa.Table:
    arguments, kernels, rows = [], [], len(part.calls)
    for group in part.groups():
        fields = _JSON.fields(*calls.arguments(group, calls.INPUT, calls.OUTPUT))
        arguments.append((group.rows, ["{", *(map(escape, fields) if escape else fields), "}"]))
        if (names := calls.kernel_names(group)) is not None:
            kernels.append((group.rows, names.map(lambda values: values.cast(pa.string()))))
    table = part.calls.append_column("site", _names(part.sites))
    table = table.append_column("kernel_name", _names(scatter(kernels, rows, pa.string())))
    return table.append_column(
        "args", join_whole([grouped(arguments)], rows).view(pa.large_string())
    )


def _names(column: Coded) -> pa.Array:
    distinct = flat(column.values).dictionary_encode()
    return pa.DictionaryArray.from_arrays(distinct.indices.take(column.codes), distinct.dictionary)


def _ranges(_: Selected, part: Part) -> pa.Table:
    pids = np.array([process.pid for process in part.batch.processes], np.uint32)
    table = part.ranges.drop_columns("serial")
    return table.add_column(2, "pid", pa.array(pids[numbers(table["process"])]))


def _memory(selected: Selected, part: Part) -> pa.Table:
    times = numbers(part.memory["time_ns"])
    return part.memory.filter(selected.overlaps(times, times))


def _handles(selected: Selected, part: Part) -> pa.Table:
    retired = part.batch.objects.retired
    table = handle_table(retired, part.batch)
    return table.filter(selected.overlaps(retired["birth"], retired["death"]))


def _translations(_: Selected, part: Part) -> pa.Table:
    outer, inner, call = part.batch.objects.pairs
    return pa.table({"outer": outer, "inner": inner, "call": positions(call)})


def process_table(processes: list[Process]) -> pa.Table:
    rows = [
        {"process": number} | {name: getattr(process, name) for name in _PROCESSES.names[1:]}
        for number, process in enumerate(processes)
    ]
    return pa.Table.from_pylist(rows, _PROCESSES)


def loss_table(losses: dict[str, int]) -> pa.Table:
    return pa.table(
        {"cause": pa.array(losses, pa.string()), "count": pa.array(losses.values(), pa.int64())}
    )


_BY_PART: dict[str, Callable[[Selected, Part], pa.Table]] = {
    "calls": partial(_calls, None),
    "commands": lambda _, part: part.commands,
    "ranges": _ranges,
    "memory": _memory,
    "handles": _handles,
    "translations": _translations,
}
_AT_END: dict[str, Callable[[Selected], pa.Table]] = {
    "processes": lambda selected: process_table(selected.source.processes),
    "losses": lambda selected: loss_table(selected.losses),
}
NAMES = (*_BY_PART, *_AT_END)
