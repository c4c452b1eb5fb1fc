"""OTLP export beside opentelemetry-sdk's lossless path, on spans with the same attributes."""

import contextlib
import os
import pickle
import random
import re
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.measuring import HERE, heading, medians, report, workload
from tests.export.receivers import NO_PROXY, SPANS_ONLY, http_sink, named
from tests.support import run, runtimes
from urtrace.export.otlp.model import Mapping
from urtrace.export.otlp.sdk import readable_spans
from urtrace.read.source import Source

SAMPLE = 20_000  # spans for the SDK, whose rate does not depend on their number
_PEAK = """
import sys, urtrace.cli
status = urtrace.cli.main()
print(open("/proc/self/status").read())
sys.exit(status)
"""


def otlp(_lttng, count, rounds):
    pocl, dpnp = runtimes.pocl(), runtimes.dpnp()
    loop = workload("cl_calls", *pocl.flags)
    heat = sys.executable, HERE / "workloads/heat.py", count // 200
    heading("OTLP export, in thousands of spans a CPU second (ours includes start-up)")
    with http_sink(lambda *_: (200, {}, b"")) as sink:
        for name, command, env in (
            ("loop", [loop, "setarg", count * 2], pocl.env),
            ("dpnp", heat, dpnp.env),
        ):
            with _recorded(command, env) as trace:
                _compare(name, trace, sink.url, min(rounds, 3))
        with _recorded([loop, "setarg", count * 25], pocl.env) as trace:
            peak = _export(trace, sink.url, {})[1]
        report("memory, all signals", f"{count * 25:,} calls", peak, " MB", at_most=500)
    report("run --otlp", "from a call to the receiver", _delay(loop, pocl.env), " s", at_most=2)


@contextlib.contextmanager
def _recorded(command, env):
    with tempfile.TemporaryDirectory() as folder:
        run(command, Path(folder, "trace"), env=env, timeout=None)
        yield Path(folder, "trace")


def _compare(name, trace, url, rounds):
    sample = trace.with_name("sample")
    sample.write_bytes(pickle.dumps(_sample(trace)))
    sdk = sys.executable, HERE / "workloads/sdk_spans.py", sample, url
    peaks = []

    def rate(env):
        found, peak = _export(trace, url, env)
        peaks.append(peak)
        return found

    rates = medians(
        rounds,
        everything=lambda: rate({}),
        sdk=lambda: SAMPLE / float(run(sdk, env=NO_PROXY).stdout),
        spans=lambda: rate(SPANS_ONLY),
    )
    for title, ours in (f"{name}, all signals", "everything"), ("  spans alone", "spans"):
        figures = f"urtrace {rates[ours] / 1e3:.0f}, SDK {rates['sdk'] / 1e3:.1f}"
        report(title, figures, rates[ours] / rates["sdk"], "x", at_least=40)
    report("  memory", f"{_calls(trace):,} calls", max(peaks), " MB", at_most=500)


def _calls(trace):
    return sum(chunk.visible for chunk in Source(trace).chunks.values())


def _sample(trace):
    """Spans drawn evenly from the whole trace. Thinning spares failed calls, so they go by lot."""
    ratio, chance = min(1, 1.5 * SAMPLE / _calls(trace)), random.Random(0)
    spans = [
        (span.name, span.start_time, span.end_time, dict(span.attributes))
        for span in readable_spans(Source(trace), Mapping(ratio=ratio))
        if "urtrace.part" not in span.attributes and (span.status.is_ok or chance.random() < ratio)
    ]
    return chance.choices(spans, k=SAMPLE)


def _export(trace, url, env):
    """Spans a CPU second, and the peak memory in MB."""
    command = sys.executable, "-c", _PEAK, "export", trace, "--to", "otlp", "--endpoint", url
    before = os.times()
    done = run(command, env=NO_PROXY | env, timeout=None)
    seconds = sum(os.times()[2:4]) - sum(before[2:4])
    sent = int(re.search(r"spans: (\d+) sent", done.stderr)[1])
    return sent / seconds, int(re.search(r"VmHWM:\s*(\d+)", done.stdout)[1]) * 1024 / 1e6


def _delay(loop, env):
    """The longest wait of any call of a short program, with the exporter's start-up."""
    with http_sink() as sink, tempfile.TemporaryDirectory() as folder:
        script = "sh", "-c", '"$0" setarg 1000 && sleep 3 && "$0" setarg 1000 && sleep 3', loop
        run(script, Path(folder, "trace"), env=env | NO_PROXY | {"URTRACE_OTLP": sink.url})
    offset = time.time() - time.monotonic()
    return max(
        arrived + offset - span.end_time_unix_nano / 1e9
        for (arrived, *_), request in zip(sink.attempts, sink.accepted, strict=True)
        for resource in request.resource_spans
        for span in named(resource.scope_spans[0].spans, "clSetKernelArg")
    )
