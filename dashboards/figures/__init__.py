"""Tables in, plotly's figures out as dicts. Each is bounded in size, and needs no server."""

from urtrace.dashboards.figures.distributions import durations, transfers
from urtrace.dashboards.figures.lanes import timeline
from urtrace.dashboards.figures.over_time import memory, utilisation
from urtrace.dashboards.figures.rankings import changes, kernels, time_by_function

__all__ = [
    "changes",
    "durations",
    "kernels",
    "memory",
    "time_by_function",
    "timeline",
    "transfers",
    "utilisation",
]
