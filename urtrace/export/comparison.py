"""The comparison of two runs, as text or JSON."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from urtrace.analysis.amounts import counted, duration, size
from urtrace.analysis.batch import batches
from urtrace.analysis.comparison import Change, Comparison, Run
from urtrace.export.chosen_calls import lines
from urtrace.export.json_log import JsonLog
from urtrace.export.log import TextLog
from urtrace.export.scalars import printable
from urtrace.export.tables import more, shortened, table

_SHOWN = 15
_SIDES = ("old", "new")
_TABLES = {  # the title, the count and the amount
    "function": ("By function, self time:", "calls", "self_ns"),
    "kernel": ("By kernel, device time:", "launches", "total_ns"),
    "memory": ("By kind of memory, peak:", "allocations", "peak_bytes"),
}


def comparison_text(found: Comparison, over: list[Change] | None, everything: bool) -> str:
    most = None if everything else _SHOWN
    tables = (_table(found, name, most) for name in _TABLES)
    sections = [*tables, _parting(found), _losses(found), _verdict(over, most)]
    return "\n\n".join(filter(None, ("\n".join(map(printable, part)) for part in sections)))


def comparison_json(found: Comparison, over: list[Change] | None) -> str:
    parting = found.parting._asdict() if found.parting else None
    if parting:
        for side, run in zip(_SIDES, found.runs, strict=True):
            parting[side] = json.loads(_call(run, parting[side], JsonLog()) or "null")
    whole = {
        "changes": list(map(_as_json, found.changes)),
        "parting": parting,
        "losses": {side: run.losses for side, run in zip(_SIDES, found.runs, strict=True)},
        "over": None if over is None else list(map(_as_json, over)),
    }
    return json.dumps(whole, indent=2)


def _as_json(change: Change) -> dict[str, Any]:
    return change._asdict() | {"growth": change.growth}


def _table(found: Comparison, name: str, most: int | None) -> Iterator[str]:
    title, count, amount = _TABLES[name]
    own = [c for c in found.changes if c.table == name]
    amounts = {c.name: c for c in own if c.metric == amount}

    def by_change(row: Change) -> int:
        return -abs(c.new - c.old) if (c := amounts.get(row.name)) else 0

    def amount_cells(row: str) -> list[str]:
        if row in amounts:
            return _cells(amounts[row])
        times = (run.figures.get((name, row, amount)) for run in found.runs)
        return [*("-" if time is None else duration(time) for time in times), "-"]

    # Rows whose counts changed are always shown, since they do not vary by chance.
    counts = [c for c in own if c.metric == count]
    counts.sort(key=lambda c: (c.old == c.new, by_change(c)))
    shown = sorted(counts[:most], key=by_change)
    rows = [[*amount_cells(c.name), *_cells(c), shortened(c.name, most)] for c in shown]
    yield from table(title, ["old", "new", "change", count, "new", "change", name], rows, 6)
    yield from more(len(counts), most, "diff")


def _cells(change: Change) -> list[str]:
    show = {"time": duration, "memory": size}.get(change.measure, "{:,}".format)
    growth = "new" if change.growth is None else f"{change.growth:+.1%}"
    return [show(change.old), show(change.new), "=" if change.old == change.new else growth]


def _parting(found: Comparison) -> Iterator[str]:
    if not (parting := found.parting):
        yield "The runs make the same calls, apart from addresses and polling."
        return
    where = f"thread {parting.thread} of process {parting.process}"
    yield f"The runs part after {counted(parting.after, 'call')} in {where}:"
    for side, run, call in zip(_SIDES, found.runs, (parting.old, parting.new), strict=True):
        line = _call(run, call, TextLog())
        yield f"  {side}: call {call} {line}" if line else f"  {side}: no more calls"


def _call(run: Run, call: int | None, log: TextLog | JsonLog) -> str | None:
    if call is None:
        return None
    # The comparison's own batches name only some kinds of handle.
    return next(lines(batches(run.source), np.array([call]), log))


def _losses(found: Comparison) -> Iterator[str]:
    for side, run in zip(_SIDES, found.runs, strict=True):
        yield from (f"The {side} run lacks {n:,} {cause}." for cause, n in run.losses.items())


def _verdict(over: list[Change] | None, most: int | None) -> Iterator[str]:
    if over == []:
        yield "Nothing grew past the limit."
    rows = [[*_cells(c), f"{c.table} {c.metric}", shortened(c.name, most)] for c in over or ()]
    yield from table("Past the limit:", ["old", "new", "change", "of", "name"], rows[:most], 3)
    yield from more(len(rows), most, "diff")
