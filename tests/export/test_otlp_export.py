"""`urtrace export --to otlp` on real traces."""

import os
import shutil
import sys
from collections import Counter
from unittest import mock

import pytest
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.trace.v1.trace_pb2 import ScopeSpans, Status
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

import urtrace
from tests.export.reading import json_calls
from tests.export.receivers import (
    NO_PROXY,
    PATIENT,
    attributes,
    closed_port,
    export,
    exported,
    http_sink,
    named,
    rotel,
    rotel_urls,
    wait_until,
)
from tests.support import URTRACE, run, runtimes
from urtrace.analysis.batch import batches
from urtrace.export.columns import data_of
from urtrace.export.otlp.model import Mapping
from urtrace.export.otlp.protobuf import encode
from urtrace.export.otlp.spans import Mapper
from urtrace.read.source import Source


def mapped(trace, size, spans_per_trace):
    source = Source(trace)
    mapper = Mapper(Mapping(spans_per_trace))
    groups = (
        spans for batch in batches(source, size=size) for spans in mapper.advance(batch).spans
    )
    encoded = b"".join(data_of(block) for spans in groups for block in encode(spans))
    return ScopeSpans.FromString(encoded).spans


@pytest.mark.parametrize(("protocol", "compression"), [("http/protobuf", "gzip"), ("grpc", "none")])
def test_rotel_gets_every_call(heat, protocol, compression):
    calls = json_calls(heat)
    total = len(calls) + len(urtrace.open(heat).commands) + 1
    with http_sink() as sink, rotel_urls() as urls, rotel(sink, urls):
        env = {"OTEL_EXPORTER_OTLP_COMPRESSION": compression}
        flags = "--protocol", protocol, "--spans-per-trace", "100000"
        done = export(heat, urls[protocol], *flags, env=env)
        wait_until(lambda: len(sink.spans) >= total and sink.metrics and sink.logs)
    assert done.stderr.endswith(f"urtrace: spans: {total} sent, 0 rejected, 0 unsent\n")
    assert len({span.span_id for span in sink.spans}) == len(sink.spans) == total
    spans = {attributes(span).get("urtrace.call.id"): span for span in sink.spans}
    [spans[None]] = named(sink.spans, "heat.py")
    assert spans[None].parent_span_id == b""
    for call in calls:
        span, found = spans[call["id"]], attributes(spans[call["id"]])
        assert (span.name, span.trace_id) == (call["function"], spans[None].trace_id)
        assert span.parent_span_id == spans[call["parent"]].span_id
        assert span.start_time_unix_nano == call["start_ns"]
        assert span.end_time_unix_nano == call["start_ns"] + call["duration_ns"]
        assert (found["thread.id"], found.get("urtrace.result")) == (call["tid"], call["result"])
        assert (span.status.code == Status.STATUS_CODE_ERROR) == call["failed"]
        assert found.get("error.type") == (call["result"] if call["failed"] else None)
        sent = {key[12:]: value for key, value in found.items() if key.startswith("urtrace.arg.")}
        assert sent.keys() == {name for name, value in call["args"].items() if value is not None}
        for name, value in call["args"].items():
            if isinstance(value, int) or ("#" in str(value)[:12] and isinstance(value, str)):
                assert str(sent[name]) == str(value)
        for pair in call["translations"]:
            assert pair["inner"] in found["urtrace.translations"].partition(f"{pair['outer']} =")[2]


def test_code_and_data_leave_only_when_asked(computed):
    secrets = [b"x[0] *= factor", b"no_such_thing", b"752ec15e"]

    def leaked(sink):
        return [any(s in r.SerializeToString() for r in sink.accepted + sink.logs) for s in secrets]

    plain = exported(computed)
    assert leaked(plain) == [False, False, False]
    values = [attributes(s)["urtrace.arg.arg_value"] for s in named(plain.spans, "clSetKernelArg")]
    assert values == ["buffer#1", "<4 bytes>"]
    sizes = [attributes(s)["urtrace.arg.size"] for s in named(plain.spans, "clCreateBuffer")]
    assert sizes == [64, str(2**64 - 1)]
    assert leaked(exported(computed, "--with-sources")) == [True, True, False]
    assert leaked(exported(computed, "--with-values")) == [False, False, True]


def test_ranges_are_parents_and_callbacks_link_back(computed):
    spans = exported(computed).spans
    names = {span.span_id: span.name for span in spans}
    inner = "\x1b[31mnames\n"
    parents = [names[span.parent_span_id] for span in named(spans, "clCreateKernel")]
    assert parents == [inner, inner, "build"]
    assert names[named(spans, inner)[0].parent_span_id] == "build"
    linked = sorted(names[link.span_id] for span in spans for link in span.links)
    assert linked == ["clEnqueueNDRangeKernel", "clSetEventCallback"]


@pytest.mark.parametrize("trace", ["heat", "spun", "computed"])
def test_a_long_run_is_cut_into_linked_whole_traces(trace, request):
    trace, most = request.getfixturevalue(trace), 5 if trace == "computed" else 300
    spans = mapped(trace, 1 << 20, most)
    by_id = {(span.trace_id, span.span_id): span for span in spans}
    sizes = Counter(span.trace_id for span in spans)
    roots = [span for span in spans if not span.parent_span_id]
    assert len(by_id) == len(spans)
    assert len(roots) == len(sizes) > 3
    assert max(sizes.values()) < most + 50
    for span in spans:
        assert all((link.trace_id, link.span_id) in by_id for link in span.links)
        if "urtrace.command.kind" in attributes(span):  # it may outlast its parent
            assert (span.trace_id, span.parent_span_id) in by_id
        elif span.parent_span_id:
            parent = by_id[span.trace_id, span.parent_span_id]
            assert parent.start_time_unix_nano <= span.start_time_unix_nano
            assert parent.end_time_unix_nano >= span.end_time_unix_nano
        else:
            assert span.links

    def contents(spans):
        # A larger batch may know a translation sooner, and the device's clock better.
        sooner = {"urtrace.translations": None, "urtrace.command.latency_ns": None}
        return {
            s.span_id: (
                s.trace_id,
                s.parent_span_id,
                "urtrace.command.kind" in attributes(s) or s.end_time_unix_nano,
                attributes(s) | sooner,
                [*s.links],
            )
            for s in spans
        }

    assert contents(mapped(trace, 500, most)) == contents(spans)


def test_each_process_is_a_resource_and_calls_know_their_range(spun):
    sink = exported(spun, env={"OTEL_SERVICE_NAME": "solver", "OTEL_RESOURCE_ATTRIBUTES": "a=b"})
    found = Counter()
    for group in sink.resources:
        resource = attributes(group.resource)
        assert (resource["service.name"], resource["a"]) == ("solver", "b")
        for span in named(group.scope_spans[0].spans, "clGetDeviceInfo"):
            found[resource["process.pid"], attributes(span)["urtrace.range"]] += 1
    pids = set(urtrace.open(spun).calls.pid)
    assert found == {(pid, name): 10_000 for pid in pids for name in ("spin", "step")}
    assert len(named(sink.spans, "step")) == 400


def test_a_program_keeps_the_service_name_that_it_ran_with(record):
    [group] = exported(record("none", OTEL_SERVICE_NAME="solver")).resources
    resource = attributes(group.resource)
    assert (resource["service.name"], resource["telemetry.sdk.name"]) == ("solver", "urtrace")


def test_traceparent_is_the_parent_of_the_process(record):
    trace_id, span_id = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
    spans = exported(record("none", TRACEPARENT=f"00-{trace_id}-{span_id}-01")).spans
    assert {span.trace_id.hex() for span in spans} == {trace_id}
    assert [span.parent_span_id.hex() for span in spans].count(span_id) == 1


def test_a_caller_that_was_not_sampled_is_only_linked_to(record):
    trace_id, span_id = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
    spans = exported(record("none", TRACEPARENT=f"00-{trace_id}-{span_id}-00")).spans
    [root] = [span for span in spans if not span.parent_span_id]
    assert {span.trace_id for span in spans} == {root.trace_id} != {bytes.fromhex(trace_id)}
    assert [(to.trace_id.hex(), to.span_id.hex()) for to in root.links] == [(trace_id, span_id)]


def test_a_terminal_shows_progress(computed):
    screen, terminal = os.openpty()
    with http_sink() as sink, open(screen, "rb", buffering=0) as shown:
        command = "export", computed, "--to", "otlp", "--endpoint", sink.url
        run([URTRACE, *command], env=PATIENT | {"TERM": "xterm"}, stderr=terminal)
        text = b""
        while b"spans: " not in text:
            text += shown.read(4096)
    os.close(terminal)
    assert b"Sending" in text
    assert b"100%" in text


def test_what_never_ended_is_sent_and_marked(hanging):
    trace, process = hanging
    process.kill()
    process.wait()
    marked = {s.name: attributes(s).get("urtrace.unfinished") for s in exported(trace).spans}
    assert (marked["clWaitForEvents"], marked["waiting"]) == ("never returned", "not ended")
    assert marked["clCreateContext"] is None


def test_losses_are_attributes_and_on_stderr(record):
    with http_sink() as sink:
        done = export(record("none", URTRACE_PAUSED="1"), sink.url)
    assert "calls made while paused: 3" in done.stderr
    assert [attributes(s)["urtrace.lost.calls_made_while_paused"] for s in sink.spans] == [3]


def test_lost_spans_are_counted_and_fail_the_command(spun, tmp_path):
    spun = shutil.copytree(spun, tmp_path / "copy")  # for what the failed export leaves in it
    total = len(exported(spun).spans)
    with http_sink(
        lambda number, _: {1: None, 2: (400, {}, b"")}.get(number, (503, {}, b""))
    ) as sink:
        done = export(spun, sink.url, "--retry-for", "0", check=False)
    sent, rejected, unsent = map(int, done.stderr.splitlines()[-2].split()[2::2])
    assert (done.returncode, sent, sent + rejected + unsent) == (1, len(sink.spans), total)
    assert min(sent, rejected, unsent) > 0


@pytest.mark.parametrize("protocol", ["http/protobuf", "grpc"])
def test_an_unreachable_endpoint_gets_one_line(computed, protocol):
    with closed_port() as port:
        done = export(computed, f"http://127.0.0.1:{port}", "--protocol", protocol, check=False)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert done.stderr.startswith(f"urtrace: cannot reach http://127.0.0.1:{port}")


def test_commands_link_to_their_calls_and_to_what_they_waited_for(heat):
    spans, commands = exported(heat).spans, urtrace.open(heat).commands
    by_id = {(span.trace_id, span.span_id): attributes(span) for span in spans}
    found = {attributes(span).get("urtrace.command.call_id"): span for span in spans}
    assert commands.waits_for.map(len).sum() > 0
    for command in commands.itertuples():
        span = found[command.call]
        call, *waited = (by_id[link.trace_id, link.span_id] for link in span.links)
        assert (span.name, call["urtrace.call.id"]) == (command.name, command.call)
        assert [other["urtrace.command.call_id"] for other in waited] == list(command.waits_for)
        assert (span.start_time_unix_nano, span.end_time_unix_nano) == (
            command.start_ns,
            command.end_ns,
        )
        assert attributes(span)["urtrace.queue"] == command.queue_name


def test_call_sites_are_attributes(tmp_path):
    script = tmp_path / "app.py"
    script.write_text("import pyopencl\ndef probe():\n    pyopencl.get_platforms()\nprobe()\n")
    run([sys.executable, script], tmp_path / "t", env=runtimes.pocl().env | {"URTRACE_STACKS": 1})
    found = attributes(named(exported(tmp_path / "t").spans, "clGetPlatformIDs")[-1])
    assert (found["code.file.path"], found["code.line.number"]) == (str(script), 3)
    assert (found["urtrace.site"], found["urtrace.site.function"]) == ("app.py:3", "probe")


def test_the_sdk_gets_the_same_spans(heat, computed):
    def comparable(sink):
        found = {}
        for group in sink.resources:
            for span in (span for scope in group.scope_spans for span in scope.spans):
                span.attributes.sort(key=lambda attribute: attribute.key)
                for flagged in span, *span.links:
                    flagged.flags = 0
                status = span.status.code, span.status.message
                span.ClearField("status")  # the SDK sends an empty one
                found[span.span_id] = span, status, attributes(group.resource)
        return found

    for trace in heat, computed:
        with http_sink() as sink, mock.patch.dict(os.environ, NO_PROXY):
            exporter = OTLPSpanExporter(f"{sink.url}/v1/traces", timeout=600)
            count = urtrace.open(trace).export(exporter, spans_per_trace=300)
        bulk = exported(trace, "--spans-per-trace", "300")
        assert count == len(bulk.spans)
        assert comparable(sink) == comparable(bulk)


def test_a_failing_sdk_exporter_is_not_silent(computed):
    exporter = InMemorySpanExporter()
    exporter.shutdown()
    with pytest.raises(urtrace.UrtraceError, match=r"0 spans sent, \d\d unsent"):
        urtrace.open(computed).export(exporter)
