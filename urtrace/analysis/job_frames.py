"""A trace's answers about a job of many ranks. docs/clusters.md describes them."""

from collections.abc import Callable

import pandas as pd

from urtrace.analysis.parts import Scheduler, each
from urtrace.read.process import Process
from urtrace.read.source import Source


def beside(frame: pd.DataFrame, processes: pd.DataFrame) -> pd.DataFrame:
    """With the `rank` and `host` of each row's process."""
    rows = frame["process"].fillna(-1).to_numpy("int32")
    for name in ("rank", "host"):
        frame[name] = processes[name].array.take(rows, allow_fill=True)
    return frame


def per_rank(
    source: Source, function: Callable[[Source], pd.DataFrame], scheduler: Scheduler
) -> pd.DataFrame:
    """Processes that have no rank come last, together."""
    groups: dict[int | None, list[Process]] = {}
    for process in source.processes:
        groups.setdefault(process.rank, []).append(process)
    ranks = sorted(groups, key=lambda rank: (rank is None, rank)) or [None]
    frames = each(function, source.split(groups.get(rank, []) for rank in ranks), scheduler)
    return pd.concat(
        [
            frame.assign(rank=pd.array([rank] * len(frame), "Int64"))
            for rank, frame in zip(ranks, frames, strict=True)
        ],
        ignore_index=True,
    )
