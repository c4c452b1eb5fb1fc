"""How many commands each queue held over time."""

import numpy as np
import pyarrow as pa

from urtrace.analysis.command_groups import Keys, column
from urtrace.read.arrays import NONE, stable_order
from urtrace.read.arrow import arrow


def queue_depth(commands: pa.Table) -> pa.Table:
    """A row each time that a timed command is queued or ends, with the depth after that."""
    timed = np.flatnonzero(column(commands, "end_ns") != NONE)
    queues = np.tile(Keys("process", "device", "queue_name").of(commands, timed), 2)
    times = np.concatenate([column(commands, name)[timed] for name in ("queued_ns", "end_ns")])
    by_time = np.argsort(times, kind="stable")
    by_queue = by_time[stable_order(queues[by_time])]
    depth = np.empty(len(times), np.int64)
    depth[by_queue] = np.cumsum(np.where(by_queue < len(timed), 1, -1))  # each queue ends empty
    table = commands.select(["call", "process", "device", "queue", "queue_name"])
    table = table.take(arrow(np.tile(timed, 2)[by_time]))
    table = table.add_column(0, "time_ns", arrow(times[by_time]))
    return table.append_column("depth", arrow(depth[by_time]))
