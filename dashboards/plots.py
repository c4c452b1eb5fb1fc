"""`trace.plot`: the viewer's figures, for a notebook or a script."""

from functools import cached_property
from typing import TYPE_CHECKING

import plotly.graph_objects as go

from urtrace.analysis import transfers
from urtrace.analysis.comparison import compare
from urtrace.dashboards import figures, headlines, units
from urtrace.dashboards.figures.lanes import Outline
from urtrace.dashboards.index import Index
from urtrace.dashboards.index.device import SAMPLE, UNTIMED
from urtrace.dashboards.index.scene import Scene, scene
from urtrace.dashboards.index.spans import RUNNING, Row
from urtrace.dashboards.theme import THEMES, Theme
from urtrace.errors import UrtraceError
from urtrace.read.source import Source

if TYPE_CHECKING:
    from urtrace.trace import Trace

Time = float | str | None
WIDTH = 1000


class Plots:
    """A time is one from the trace's tables, or counts from its start: "1.5s", or nanoseconds."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self.theme = "light"

    @cached_property
    def index(self) -> Index:
        return Index(self._source).build(findings=False)

    def timeline(
        self,
        start: Time = None,
        end: Time = None,
        *,
        call: int | None = None,
        lanes: str = "",
        width: int = WIDTH,
    ) -> go.Figure:
        """Threads, queues and memory. `call` picks out one call and its work on the device."""
        if call is not None and not 0 <= call < len(self.index.calls.spans):
            raise UrtraceError(f"the trace has no call {call}")
        if call is not None and start is None and end is None:
            start, end = headlines.around(self.index, int(call))
        chosen = [] if call is None else outlines(self.index, int(call))
        shown = self._scene(start, end, width, lanes, chosen[0].row if chosen else 0)
        return figures.timeline(shown, self._colours, chosen=chosen)

    def functions(self) -> go.Figure:
        """The functions that took the most time."""
        return figures.time_by_function(self.index.calls.functions, self._colours)

    def kernels(self) -> go.Figure:
        """The kernels that took the most time on the device."""
        return figures.kernels(self.index.device.kernels, self._colours)

    def durations(self, name: str) -> go.Figure:
        """A histogram for a function's calls or a kernel's launches."""
        for spans in (self.index.calls.spans, self.index.device.spans):
            if any(kind.name == name for kind in spans.kinds):
                at, _ = spans.having(lambda k: k.name == name and k.row.level != UNTIMED, SAMPLE)
                times = spans.store.take("duration", at)
                return figures.durations(times[times != RUNNING], self._colours)
        raise UrtraceError(f"the trace has no function or kernel {name!r}")

    def transfers(self) -> go.Figure:
        """Bandwidth against size."""
        return figures.transfers(self.index.device.sample(transfers.KINDS), self._colours)

    def memory(self, start: Time = None, end: Time = None) -> go.Figure:
        """Live bytes over time."""
        return figures.memory(self._scene(start, end, WIDTH, "memory"), self._colours)

    def utilisation(self, start: Time = None, end: Time = None) -> go.Figure:
        """How busy each queue was over time."""
        return figures.utilisation(self._scene(start, end, WIDTH, "device"), self._colours)

    def diff(self, new: "Trace") -> go.Figure:
        """The functions and kernels whose time changed most from this run to another."""
        return figures.changes(compare(self._source, new.source).changes, self._colours)

    @property
    def _colours(self) -> Theme:
        if self.theme not in THEMES:
            raise UrtraceError(f"no theme {self.theme!r}: there are {' and '.join(THEMES)}")
        return THEMES[self.theme]

    def _scene(self, start: Time, end: Time, width: int, lanes: str, first: Row | int = 0) -> Scene:
        since, until = self._from_origin(start), self._from_origin(end)
        if since is not None and until is not None and until <= since:
            raise UrtraceError("`end` must be after `start`")
        return scene(self.index, since, until, width, search=lanes, first=first)

    def _from_origin(self, time: Time) -> int | None:
        if time is None or isinstance(time, str):
            return None if time is None else units.parse_duration(time)
        if isinstance(time, float) and 0 < time < 1000:  # meant as seconds, as in the log
            raise UrtraceError(f"a number is nanoseconds: for seconds, write '{time}s'")
        origin = self.index.origin
        return int(time) - origin if time > origin // 2 else int(time)


def outlines(index: Index, call: int) -> list[Outline]:
    """A call and its commands."""
    spans = [("calls", index.calls.spans, index.calls.spans.store.row(call))]
    spans += [("commands", index.device.spans, row) for row in headlines.commands_of(index, call)]
    found = []
    for layer, among, row in spans:
        end = index.end if row["duration"] == RUNNING else row["start"] + row["duration"]
        times = row["start"] - index.origin, end - index.origin
        found.append(Outline(layer, among.kinds[row["kind"]].row, *times))
    return found
