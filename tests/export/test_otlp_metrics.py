"""Metrics and logs against the tables, with and without thinning."""

from collections import Counter

import numpy as np
import pytest

import urtrace
from tests.export.receivers import attributes, export, exported, grpc_sink, http_sink, named
from urtrace.export.otlp.instruments import MOST_SERIES, Sum


def final_points(sink, name):
    """By their attributes' values, in a trace of one process."""
    *_, last = (m for r in sink.metrics for m in r.scope_metrics[0].metrics if m.name == name)
    points = getattr(last, last.WhichOneof("data")).data_points
    return {tuple(attributes(point).values()): point for point in points}


def assert_histograms(points, durations):
    assert points.keys() == durations.keys()
    for key, point in points.items():
        seconds = durations[key].to_numpy(float) / 1e9
        buckets = np.searchsorted(point.explicit_bounds, seconds)
        assert point.bucket_counts == np.bincount(buckets, minlength=32).tolist()
        assert (point.count, point.sum) == (len(seconds), pytest.approx(seconds.sum()))


@pytest.mark.parametrize(
    "flags", [[], ["--min-duration", "5us"], ["--ratio", "0.25"], ["--errors-only"]]
)
def test_metrics_are_exact_however_spans_are_thinned(heat, flags):
    sink, trace = exported(heat, *flags), urtrace.open(heat)
    calls, commands = trace.calls, trace.commands
    points = final_points(sink, "urtrace.call.duration")
    assert_histograms(
        points, dict(iter(calls.groupby(["api", "function"], observed=True).duration_ns))
    )
    kernels = commands[commands.kind == "kernel"]
    times = (kernels.end_ns - kernels.start_ns).groupby(kernels.name.str[:200])
    kernel_points = final_points(sink, "urtrace.kernel.duration")
    assert_histograms(kernel_points, {(name,): group for name, group in times})
    failed = calls[calls.failed]
    errors = {k: p.as_int for k, p in final_points(sink, "urtrace.call.errors").items()}
    assert errors == Counter(zip(failed.api, failed.function, failed.result, strict=True))
    moved = final_points(sink, "urtrace.transfer.size").values()
    assert sum(point.as_int for point in moved) == commands.bytes.sum() > 0

    spans = {(span.trace_id, span.span_id): span for span in sink.spans}
    assert all((s.trace_id, s.parent_span_id) in spans for s in sink.spans if s.parent_span_id)
    examples = [e for p in (*points.values(), *kernel_points.values()) for e in p.exemplars]
    assert examples
    for example in examples:
        span = spans[example.trace_id, example.span_id]
        assert round(example.as_double * 1e9) == span.end_time_unix_nano - span.start_time_unix_nano

    sent = calls.id.isin([attributes(span).get("urtrace.call.id") for span in sink.spans])
    if flags[:1] == ["--ratio"]:
        assert sent[calls.failed].all()
        assert sent[calls.parent.isna() & ~calls.failed].mean() == pytest.approx(0.25, abs=0.1)
    else:
        least = {0: 0, 1: np.inf, 2: 5000}[len(flags)]
        assert sent.tolist() == (calls.failed | (calls.duration_ns >= least)).tolist()
    assert ("thinned out" in sink.done.stderr) == bool(flags)


def test_memory_and_findings_over_grpc(computed):
    with grpc_sink() as sink:
        export(computed, sink.url, "--protocol", "grpc")
    assert [point.as_int for point in final_points(sink, "urtrace.memory.usage").values()] == [64]
    findings = urtrace.open(computed).findings()
    logged = [(attributes(r)["urtrace.finding.rule"], r.body.string_value) for r in sink.logs]
    assert sorted(logged) == sorted(zip(findings.rule, findings.message, strict=True))
    assert (
        Counter(r.severity_text for r in sink.logs)["ERROR"]
        == sum(findings.severity == "error")
        > 0
    )
    [process] = [span for span in sink.spans if not span.parent_span_id]
    assert {(r.trace_id, r.span_id) for r in sink.logs} == {(process.trace_id, process.span_id)}


def test_losses_are_a_metric(record):
    points = final_points(exported(record("none", URTRACE_PAUSED="1")), "urtrace.losses")
    assert {key: p.as_int for key, p in points.items()} == {("calls made while paused",): 3}


def test_series_are_bounded_and_the_total_is_kept():
    counter = Sum("name", "", "", "key")
    for number in range(3 * MOST_SERIES):
        counter.add(0, (str(number),), 2)
    points = counter.collect(0, 0, 0)[0].sum.data_points
    assert (len(points), sum(p.as_int for p in points)) == (MOST_SERIES + 1, 6 * MOST_SERIES)
    assert attributes(points[-1]) == {"otel.metric.overflow": True}


def test_a_receiver_of_spans_alone_is_no_failure(computed):
    with http_sink() as sink:
        sink.serves_others = False
        assert "takes no metrics" in export(computed, sink.url).stderr
    assert named(sink.spans, "clFinish")


def test_a_wrong_path_is_not_taken_for_a_receiver_of_spans_alone(computed):
    with http_sink(lambda *_: (404, {}, b"")) as sink:
        sink.serves_others = False
        done = export(computed, sink.url, check=False)
    assert (done.returncode, "404" in done.stderr, "takes no" in done.stderr) == (1, True, False)
