"""`trace.plot`: the viewer's figures, for a notebook or a script."""

from functools import cached_property
from numbers import Integral, Real
from typing import TYPE_CHECKING

import plotly.graph_objects as go

from urtrace.analysis import transfers
from urtrace.analysis.comparison import compare
from urtrace.dashboards import figures, headlines
from urtrace.dashboards.index import Index
from urtrace.dashboards.index.device import SAMPLE, UNTIMED
from urtrace.dashboards.index.scene import Scene, scene
from urtrace.dashboards.index.spans import RUNNING, Row
from urtrace.dashboards.theme import THEMES, Figure, Theme
from urtrace.errors import UrtraceError
from urtrace.read.source import Source
from urtrace.times import nanoseconds

if TYPE_CHECKING:
    from urtrace.trace import Trace

Time = float | str | None
WIDTH, WIDEST = 1000, 100_000
_PIXELS = f"a whole number of pixels, from 1 to {WIDEST:,}"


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
        _expect("call", call, call is None or isinstance(call, Integral), "a call's id")
        _expect("lanes", lanes, isinstance(lanes, str), "text")
        _expect("width", width, isinstance(width, Integral) and 0 < width <= WIDEST, _PIXELS)
        if call is not None and not 0 <= call < len(self.index.calls.spans):
            raise UrtraceError(f"the trace has no call {call}")
        if call is not None and start is None and end is None:
            start, end = headlines.around(self.index, int(call))
        chosen = [] if call is None else headlines.outlines(self.index, int(call))
        shown = self._scene(start, end, width, lanes, chosen[0].row if chosen else 0)
        return _shown(figures.timeline(shown, self._colours, chosen=chosen))

    def functions(self) -> go.Figure:
        """The functions that took the most time."""
        return _shown(figures.time_by_function(self.index.calls.functions, self._colours))

    def kernels(self) -> go.Figure:
        """The kernels that took the most time on the device."""
        return _shown(figures.kernels(self.index.device.kernels, self._colours))

    def durations(self, name: str) -> go.Figure:
        """A histogram for a function's calls or a kernel's launches."""
        _expect("name", name, isinstance(name, str), "a function's or a kernel's name")
        for spans in (self.index.calls.spans, self.index.device.spans):
            if any(kind.name == name for kind in spans.kinds):
                at, _ = spans.having(lambda k: k.name == name and k.row.level != UNTIMED, SAMPLE)
                times = spans.store.take("duration", at)
                return _shown(figures.durations(times[times != RUNNING], self._colours))
        raise UrtraceError(f"the trace has no function or kernel {name!r}")

    def transfers(self) -> go.Figure:
        """Bandwidth against size."""
        return _shown(figures.transfers(self.index.device.sample(transfers.KINDS), self._colours))

    def memory(self, start: Time = None, end: Time = None) -> go.Figure:
        """Live bytes over time."""
        return _shown(figures.memory(self._scene(start, end, WIDTH, "memory"), self._colours))

    def utilisation(self, start: Time = None, end: Time = None) -> go.Figure:
        """How busy each queue was over time."""
        return _shown(figures.utilisation(self._scene(start, end, WIDTH, "device"), self._colours))

    def diff(self, new: "Trace") -> go.Figure:
        """The functions and kernels whose time changed most from this run to another."""
        _expect("new", new, hasattr(new, "source"), "a trace, as from urtrace.open(path)")
        return _shown(figures.changes(compare(self._source, new.source).changes, self._colours))

    @property
    def _colours(self) -> Theme:
        if self.theme not in list(THEMES):
            raise UrtraceError(f"no theme {self.theme!r}: there are {' and '.join(THEMES)}")
        return THEMES[self.theme]

    def _scene(self, start: Time, end: Time, width: int, lanes: str, first: Row | int = 0) -> Scene:
        since, until = self._from_origin("start", start), self._from_origin("end", end)
        if since is not None and until is not None and until <= since:
            raise UrtraceError("`end` must be after `start`")
        return scene(self.index, since, until, width, search=lanes, first=first)

    def _from_origin(self, name: str, time: Time) -> int | None:
        if time is None or isinstance(time, str):
            return None if time is None else nanoseconds(time)
        is_time = isinstance(time, Real) and 0 <= time < 1 << 63
        _expect(name, time, is_time, "a time, such as '20ms' or a number of nanoseconds")
        if isinstance(time, float) and 0 < time < 1000:  # meant as seconds, as in the log
            raise UrtraceError(f"a number is nanoseconds: for seconds, write '{time}s'")
        origin = self.index.origin
        return int(time) - origin if time > origin // 2 else int(time)


def _expect(name: str, value: object, fits: bool, wanted: str) -> None:
    if not fits:
        shown = repr(value) if isinstance(value, Real | str) else f"of type {type(value).__name__}"
        raise UrtraceError(f"`{name}` must be {wanted}, and is {shown}")


def _shown(figure: Figure) -> go.Figure:
    # Validating takes longer than drawing, so it is left to the tests.
    return go.Figure(figure, _validate=False)
