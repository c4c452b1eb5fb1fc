"""The index against pandas, on more spans than fit its pages."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import urtrace
from urtrace.analysis.comparison import compare
from urtrace.analysis.kernel_times import KernelTime
from urtrace.analysis.transfers import KINDS
from urtrace.dashboards import figures
from urtrace.dashboards.index import Index
from urtrace.dashboards.index.details import describe
from urtrace.dashboards.index.scene import scene
from urtrace.dashboards.index.search import CallFilter, Paging, search_calls
from urtrace.dashboards.index.spans import RUNNING, Kind, Row, Spans
from urtrace.dashboards.index.store import PAGE
from urtrace.dashboards.theme import DARK, brief

COUNT = 5 * PAGE + 123
KINDS_OF_SPAN = [Kind(Row(0, n % 3), f"f{n}", "api", failed=n == 4) for n in range(6)]


@pytest.fixture(scope="module")
def many():
    """Bursts and pauses, a few long spans, and some that end only later."""
    random = np.random.default_rng(1)
    start = np.cumsum(random.pareto(0.9, COUNT).clip(max=1e7).astype(np.int64) + 1)
    duration = (random.pareto(0.7, COUNT) * 5).clip(max=start[-1]).astype(np.int64)
    number, late, spans = random.integers(0, 6, COUNT), np.array([5, PAGE + 1, COUNT - 1]), Spans()
    kind = spans.codes(number, lambda rows: [KINDS_OF_SPAN[n] for n in number[rows]])
    begun = np.where(np.isin(np.arange(COUNT), late), RUNNING, duration)
    for part in np.array_split(np.arange(COUNT), 7):
        spans.append(start[part], begun[part], kind[part])
    spans.finish(late, duration[late], kind[late])
    return spans, pd.DataFrame(
        {"start": start, "duration": duration, "end": start + duration, "n": number}
    )


windows = st.tuples(st.integers(0, COUNT - 1), st.integers(1, 9))


@settings(max_examples=40)
@given(window=windows)
def test_a_window_has_every_span_in_few_blocks(many, window):
    spans, table = many
    start, width = int(table.start[window[0]]), 400
    end = start + 10 ** window[1]
    step = (end - start) // width + 1
    blocks = spans.window(start, end, step, np.ones(6, bool))

    def within(slack):
        return table[(table.end >= start - slack) & (table.start <= end + slack)]

    inside, near = within(0), within(3 * step)
    assert len(inside) <= blocks.spans.sum() <= len(near)
    assert inside.duration.sum() <= blocks.busy.sum() <= near.duration.sum()
    assert (inside.n == 4).sum() <= blocks.failed.sum() <= (near.n == 4).sum()
    assert set(inside.index[inside.duration > step]) <= set(blocks.position[blocks.spans == 1])
    assert (table.duration.to_numpy()[blocks.position] == blocks.longest).all()
    merged = blocks.take(blocks.spans > 1)
    assert (merged.end - merged.start <= 4 * step).all()
    assert len(merged.start) <= 3 * 2 * width

    times = (inside.end.clip(upper=end) - inside.start.clip(lower=start)).groupby(inside.n)
    expected = {KINDS_OF_SPAN[n]: (len(own), own.sum()) for n, own in times}
    assert spans.totals(start, end) == expected


@settings(max_examples=40)
@given(
    text=st.sampled_from(["", "F1", "api f2"]),
    thread=st.sampled_from(["", "0:1"]),
    least=st.sampled_from([0, 3, 10**6]),
    sort=st.sampled_from(["start", "duration", "function"]),
    descending=st.booleans(),
    first=st.sampled_from([0, 50, 70_000]),
)
def test_a_search_gives_what_pandas_does(many, text, thread, least, sort, descending, first):
    spans, table = many
    table = table[(table.duration >= least) & ((table.n % 3 == 1) | (not thread))]
    table = table[table.n == int(text[-1])] if text else table
    table = table.sort_values(
        sort.replace("function", "n"), ascending=not descending, kind="stable"
    )
    ids, total = search_calls(
        spans, CallFilter(text, thread, least=least), Paging(sort, descending, first)
    )
    assert (total, list(ids)) == (len(table), list(table.index[first : first + 50]))


def test_calls_are_decoded_as_the_log_has_them(heat):
    index = Index(heat.path).build(findings=False)
    lines = [line for line in urtrace("log", heat.path).stdout.splitlines() if "(" in line]
    assert len(lines) == len(index.calls.spans)
    for call in heat.calls.groupby("function", observed=True).id.agg(["first", "last"]).stack():
        found = describe(index, call)
        inputs = ", ".join(f"{name}={text}" for name, output, text in found.arguments if not output)
        assert f"{found.kind.name}({inputs})" in lines[call]
        assert all(f"{name}={text}" in lines[call] for name, _, text in found.arguments)


def test_memory_keeps_its_peak_at_any_width(heat, monkeypatch):
    monkeypatch.setattr("urtrace.dashboards.index.memory.PAGE", 32)
    monkeypatch.setattr("urtrace.dashboards.index.memory.STEPS", 4)
    index, peaks = Index(heat.path).build(findings=False), heat.peak_memory()
    for width in 16, 2000:
        curves = [curve for _, curve in scene(index, width=width).curves]
        found = sorted((curve.peak.max(), curve.after[-1]) for curve in curves)
        assert found == sorted(zip(peaks.peak_bytes, peaks.final_bytes, strict=True))


def test_utilisation_adds_up_to_the_busy_time(heat):
    drawn = scene(Index(heat.path).build(findings=False), width=4000)
    busy = sum(line["y"][:-1].mean() for line in figures.utilisation(drawn)["data"]) * drawn.end
    assert busy == pytest.approx(heat.utilisation().busy_ns.sum(), rel=0.05)


def test_plotly_accepts_every_figure(heat, scenario):
    for trace in heat, scenario:
        index = Index(trace.path).build(findings=False)
        for figure in (
            figures.timeline(scene(index), DARK),
            figures.memory(scene(index)),
            figures.utilisation(scene(index)),
            figures.time_by_function(index.calls.functions),
            figures.kernels(index.device.kernels),
            figures.transfers(index.device.sample(KINDS)),
            figures.durations(np.arange(1000)),
            figures.changes(compare(trace.source, heat.source).changes),
        ):
            assert go.Figure(figure).data  # which validates


def test_a_kernel_named_script_stays_text(tab):
    name = "<script>alert(1)</script>%{x}<br>"
    figure = figures.kernels([KernelTime(name, 1, 1, 5, 5, 5, 5, 5)])
    tab.page.set_content(go.Figure(figure).to_html(config={"displayModeBar": False}))
    assert tab.page.locator(".ytick").text_content().strip() == name


def test_names_are_made_brief():
    wrapped = "sycl::_V1::detail::__pf_kernel_wrapper<a::b::add<float, std::plus<int> > >"
    assert brief(wrapped) == "add<float, plus<int> >"
    assert brief("plain") == "plain"
