"""What is read by parts is what one pass over the whole trace gives."""

import json
import shutil

import pandas as pd
import pytest

import urtrace
from tests.export.receivers import NO_PROXY, http_sink
from tests.files.timelines import READERS
from tests.scale.jobs import generate
from urtrace.analysis import parts, whole_numbers
from urtrace.analysis.batch import batches
from urtrace.analysis.compared_parts import compare_by_parts
from urtrace.endpoints import read_endpoints
from urtrace.export.comparison import comparison_json
from urtrace.export.files.export import export
from urtrace.export.files.selection import Selected, Selection
from urtrace.export.otlp.by_parts import ExportByParts
from urtrace.export.otlp.exporter import Export, Options
from urtrace.export.otlp.model import Mapping
from urtrace.export.otlp.sender import Patience
from urtrace.read import stream
from urtrace.read.source import Source


@pytest.fixture
def both(monkeypatch):
    """Calls a function with parts of two processes, and with one part."""
    monkeypatch.setattr(whole_numbers, "SAMPLED", 16)
    monkeypatch.setattr(whole_numbers, "MERGED", 512)

    def both(function):
        for most in 2, 99:
            monkeypatch.setattr(parts, "PROCESSES", most)
            yield function()

    return both


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    for name, value in NO_PROXY.items():
        monkeypatch.setenv(name, value)


def in_order(frame):
    frame = frame.astype(object).map(str)
    return frame.sort_values(list(frame.columns), ignore_index=True)


@pytest.mark.parametrize("name", ["small_job", "layered_job"])
def test_exported_tables(name, request, both, tmp_path_factory):
    def tables():
        folder = tmp_path_factory.mktemp("tables")
        export(Selected(Source(request.getfixturevalue(name)), Selection()), "parquet", str(folder))
        return {path.stem: pd.read_parquet(path) for path in folder.iterdir()}

    by_parts, whole = both(tables)
    assert not by_parts["calls"]["id"].is_monotonic_increasing
    assert len(whole["translations"]) if name == "layered_job" else len(whole["memory"])
    for table, expected in whole.items():
        pd.testing.assert_frame_equal(in_order(by_parts[table]), in_order(expected))


@pytest.mark.parametrize("form", READERS)
def test_timelines(small_job, both, tmp_path_factory, form):
    def timeline():
        path = tmp_path_factory.mktemp("timeline") / "file"
        export(Selected(Source(small_job), Selection()), form, str(path))
        found = READERS[form](path.read_bytes())
        tracks = {(one.track, one.place) for one in found.slices}
        for one in found.slices:
            one.track, one.args = None, sorted(one.args.items())
        return len(tracks), len(dict(tracks)), *(sorted(map(str, v)) for v in vars(found).values())

    by_parts, whole = both(timeline)
    assert by_parts == whole
    assert all(whole)


def sent(trace, scheduler=None, *, by_parts=True):
    with http_sink() as sink:
        endpoints = read_endpoints({}, sink.url, "", print)
        options = Options(Mapping(), Patience(0), 60)
        if by_parts:
            done = ExportByParts(Source(trace), endpoints, options, scheduler)
        else:
            done = Export(Source(trace), endpoints, options)
        done.run(int)
    for record in sink.logs:
        record.observed_time_unix_nano = 0
    for span in sink.spans:
        span.attributes.sort(key=lambda pair: pair.key)
    messages = sink.spans, sink.logs, [m for r in sink.metrics for m in r.scope_metrics[0].metrics]
    return [sorted(one.SerializeToString() for one in some) for some in messages]


def test_otlp(layered_job, monkeypatch):
    monkeypatch.setattr(parts, "PROCESSES", 2)
    by_parts, whole = sent(layered_job), sent(layered_job, by_parts=False)
    assert all(whole)
    assert by_parts[:2] == whole[:2]
    assert set(by_parts[2]) <= set(whole[2])  # which may have points on the way too


def test_otlp_resumes(small_job, tmp_path, monkeypatch):
    monkeypatch.setattr(parts, "PROCESSES", 2)
    job, refusals = shutil.copytree(small_job, tmp_path / "t"), {2}
    with http_sink(lambda number, _: (401, {}, b"") if number in refusals else None) as sink:
        for finished in False, True:
            endpoints = read_endpoints({}, sink.url, "", print)
            done = ExportByParts(Source(job), endpoints, Options(Mapping(), Patience(0), 60), None)
            done.run(int)
            assert done.finished == finished
    assert done.outlets["traces"].earlier
    assert len({span.span_id for span in sink.spans}) == len(sink.spans) == len(sent(job)[0])


def test_analyses(layered_job, both, analysis):
    by_parts, whole = both(lambda: analysis(urtrace.open(layered_job)))
    assert len(whole)
    assert by_parts.attrs == whole.attrs
    pd.testing.assert_frame_equal(in_order(by_parts), in_order(whole))
    for order in {"time_ns"} & set(whole) or {"call"} & set(whole):
        assert list(by_parts[order]) == list(whole[order])


def test_findings_of_processes_that_died(small_job, both):
    by_parts, whole = both(lambda: urtrace.open(small_job).findings())
    assert whole.query("rule == 'wait-after-launch'")["cases"].tolist() == [5 * 30]
    assert by_parts.attrs == whole.attrs != {"unchecked": []}
    pd.testing.assert_frame_equal(by_parts, whole)


def test_runs_that_part_in_a_late_process(small_job, short, both, tmp_path):
    fewer = generate(short, tmp_path / "t", 3, per_host=2)
    by_parts, whole = both(
        lambda: json.loads(comparison_json(compare_by_parts(*map(Source, (small_job, fewer))), []))
    )
    assert (whole["parting"]["process"], whole["parting"]["new"]) == (3, None)
    assert by_parts["parting"] == whole["parting"]
    assert sorted(map(str, by_parts["changes"])) == sorted(map(str, whole["changes"]))


def test_a_trace_that_grows_between_the_passes_is_refused(small_job, tmp_path, monkeypatch):
    monkeypatch.setattr(parts, "PROCESSES", 2)
    source = Source(shutil.copytree(small_job, tmp_path / "t"))
    first, *_, last = whole_numbers.numbered_parts(source, None)
    first.counters = last.counters
    with pytest.raises(urtrace.UrtraceError, match="changed while it was read"):
        list(batches(first))


def test_chunks_that_are_not_held_give_the_same_calls(dpnp, job, monkeypatch):
    def read(trace):
        frames = list(batches(trace, size=1000))
        tables = [t for batch in frames for t in batch.args("clEnqueueReadBuffer")]
        tables += [t for batch in frames for t in batch.args("urEnqueueKernelLaunchWithArgsExp")]
        return [batch.calls for batch in frames], tables

    job = Source(job).split([Source(job).processes[:3]])[0]
    monkeypatch.setattr(stream, "_CROWD", 500)
    expected = read(job), read(dpnp)
    assert all(len(tables) > 1 for _, tables in expected)
    monkeypatch.setattr(stream, "_HELD", 0)
    assert (read(job), read(dpnp)) == expected
