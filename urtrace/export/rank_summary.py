"""The summary's sections on a job's ranks and clocks."""

from collections.abc import Iterator
from typing import Any

from urtrace.analysis.amounts import counted, duration
from urtrace.analysis.places import clocks_of
from urtrace.analysis.ranks import MEASURES, RankLoad, imbalance
from urtrace.export.tables import more, table
from urtrace.read.process import Process


def heading(loads: list[RankLoad], processes: list[Process]) -> Iterator[str]:
    if loads:
        hosts = counted(len({load.host for load in loads}), "host")
        yield f"{counted(len(loads), 'rank')} on {hosts}"
    clocks, unbounded, uncertainty = clocks_of(processes)
    if uncertainty is None:
        yield (
            "Times between hosts are only as good as their wall clocks:"
            f" {unbounded:,} of {clocks:,} gave no bound on their error."
        )
    elif clocks > 1:
        yield f"Times between hosts are within {duration(uncertainty)}, by their time services."


def sections(loads: list[RankLoad], most: int | None) -> list[Iterator[str]]:
    return [_imbalance(loads), _stragglers(loads, most)] if len(loads) > 1 else []


def as_json(loads: list[RankLoad], processes: list[Process]) -> dict[str, Any]:
    return {
        "ranks": [load._asdict() for load in loads],
        "imbalance": [row._asdict() for row in imbalance(loads)],
        "clocks": clocks_of(processes)._asdict(),
    }


def _imbalance(loads: list[RankLoad]) -> Iterator[str]:
    rows = [
        [f"{r.imbalance:.1%}", *map(duration, r[1:4]), str(r.most_rank), MEASURES[r.measure]]
        for r in imbalance(loads)
    ]
    heads = ["imbalance", "least", "median", "most", "on rank", "measure"]
    return table("Balance of ranks:", heads, rows, 5)


def _stragglers(loads: list[RankLoad], most: int | None) -> Iterator[str]:
    medians = {row.measure: row.median_ns for row in imbalance(loads)}
    late = [(getattr(x, by) - medians[by], by, x) for x in loads if (by := x.straggler)]
    late.sort(key=lambda row: -row[0])
    rows = [
        [
            str(load.rank),
            duration(getattr(load, by)),
            f"+{duration(excess)}",
            MEASURES[by],
            load.host,
        ]
        for excess, by, load in late[:most]
    ]
    if not rows:
        yield "No rank straggles."
    yield from table("Stragglers:", ["rank", "took", "over median", "measure", "host"], rows, 3)
    yield from more(len(late), most, "summary")
