"""The rank and host of each row, and how well the hosts' clocks agree."""

from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from urtrace.read.process import Process
from urtrace.read.source import Source


def is_job(processes: list[Process]) -> bool:
    """Whether there are ranks, or several hosts."""
    has_ranks = any(process.rank is not None for process in processes)
    return has_ranks or len({process.host for process in processes} - {""}) > 1


def in_whole(table: pa.Table, part: Source) -> pa.Table:
    """A part's table, with the whole trace's numbers for its processes."""
    if not part.first_process or "process" not in table.column_names:
        return table
    numbers = pc.add(table["process"], pa.scalar(part.first_process, table["process"].type))
    return table.set_column(table.column_names.index("process"), table.field("process"), numbers)


class Places:
    def __init__(self, processes: list[Process]) -> None:
        self._ranks = pa.array([process.rank for process in processes], pa.int64())
        self._hosts = pa.array([p.host or None for p in processes], pa.string()).dictionary_encode()

    def beside(self, table: pa.Table) -> pa.Table:
        """With `rank` and `host`, if its rows are each of one process."""
        if "process" not in table.column_names or "rank" in table.column_names:
            return table
        table = table.append_column("rank", self._ranks.take(table["process"].combine_chunks()))
        return table.append_column("host", self._hosts.take(table["process"].combine_chunks()))


class Clocks(NamedTuple):
    clocks: int  # processes of one boot share one
    unbounded: int  # how many gave no bound on their error
    uncertainty_ns: int | None  # between times on any two


def clocks_of(processes: list[Process]) -> Clocks:
    # A boot's first process sets its offset for all the others.
    errors = {p.boot or p.name: p.clock_error_ns for p in reversed(processes) if p.began}
    known = sorted(error for error in errors.values() if error is not None)
    unbounded = len(errors) - len(known)
    if len(errors) <= 1:
        return Clocks(len(errors), unbounded, 0)
    return Clocks(len(errors), unbounded, None if unbounded else sum(known[-2:]))
