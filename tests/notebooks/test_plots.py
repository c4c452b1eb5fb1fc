import html

import pandas as pd
import plotly.graph_objects as go
import pytest

import urtrace
from tests.files.traces import HOSTILE
from urtrace.dashboards.theme import DARK

SIBLINGS = ("timeline", "functions", "kernels", "transfers", "memory", "utilisation")


def test_each_plot_is_a_valid_figure(heat, empty):
    full, nothing = urtrace.open(heat), urtrace.open(empty)
    for name in SIBLINGS:
        assert go.Figure(getattr(full.plot, name)().to_dict()).data, name
        assert not getattr(nothing.plot, name)().data, name
    full.plot.theme = "dark"
    assert full.plot.diff(nothing).layout.paper_bgcolor == DARK.paper


def test_a_window_is_from_the_tables_or_from_the_start(busy):
    trace = urtrace.open(busy)
    origin, timeline = trace.processes["start_ns"][0], trace.plot.timeline
    expected = timeline("1ms", "0.2s").to_json()
    assert timeline(10**6, 2 * 10**8).to_json() == expected != timeline().to_json()
    assert timeline(origin + 10**6, origin + 2 * 10**8).to_json() == expected


def test_a_launch_has_an_arrow_to_its_work(busy):
    trace = urtrace.open(busy)
    assert '"arrow"' in trace.plot.timeline(call=trace.commands["call"][0]).to_json()
    assert '"arrow"' not in trace.plot.timeline(call=0).to_json()


def test_durations_of_a_kernel_or_a_function(busy):
    trace = urtrace.open(busy)
    for name, count in ("bump", 80), ("clFinish", 20):
        [bars] = trace.plot.durations(name).data
        assert sum(int(text.rpartition(" ")[2]) for text in bars.hovertext) == count


@pytest.mark.parametrize(
    ("draw", "cause"),
    [
        (lambda plot: plot.durations("nope"), "no function or kernel"),
        (lambda plot: plot.timeline(call=10**9), "no call"),
        (lambda plot: plot.timeline("2s", "1s"), "must be after"),
        (lambda plot: plot.timeline(0.2, 0.5), "write '0.2s'"),
        (lambda plot: plot.memory("soon"), "not a time"),
        (lambda plot: plot.memory(pd.NA), "`start` must be a time.*NAType"),
        (lambda plot: plot.utilisation(0, float("nan")), "`end` must be a time.*nan"),
        (lambda plot: plot.timeline(pd.Series([1, 2])), "`start` must be a time.*Series"),
        (lambda plot: plot.timeline(call="3"), "`call` must be"),
        (lambda plot: plot.timeline(lanes=["queue"]), "`lanes` must be text"),
        (lambda plot: plot.timeline(width=0), "`width` must be"),
        (lambda plot: plot.durations(pd.Series(["a", "b"])), "`name` must be"),
        (lambda plot: plot.diff("a/path"), r"urtrace.open\(path\)"),
    ],
)
def test_bad_input_is_named(busy, draw, cause):
    with pytest.raises(urtrace.UrtraceError, match=cause):
        draw(urtrace.open(busy).plot)


def test_a_trace_displays_its_headlines_as_text(hostile, lossy, crashed):
    shown = urtrace.open(hostile)._repr_html_()
    assert html.escape(HOSTILE) in shown
    assert "<script" not in shown
    assert f"{len(urtrace.open(hostile).calls):,}" in shown
    assert "Lost: " in urtrace.open(lossy)._repr_html_()
    assert "1 call still running" in urtrace.open(crashed)._repr_html_()
