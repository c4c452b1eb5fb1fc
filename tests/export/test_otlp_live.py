"""Export while the program runs, and after an interruption."""

import contextlib
import shutil
import signal
import subprocess
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.export.receivers import (
    PATIENT,
    attributes,
    closed_port,
    export,
    exported,
    http_sink,
    ids_of,
    named,
    rotel,
    rotel_urls,
    wait_until,
)  # fmt: skip
from tests.support import URTRACE, command_for, environment_for, run, runtimes, urtrace
from urtrace.cli import export as export_command
from urtrace.read.source import Source

BURST = 1500  # calls in each of two threads


@contextlib.contextmanager
def paced(scenario, trace, way="run", **env):
    """Gives the process. Leaving ends the program, and keeps what was written to stderr."""
    env = runtimes.pocl().env | PATIENT | env
    command, env = command_for([scenario, "paced", BURST], trace, way=way, env=env)
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, env=env, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.said = process.communicate(timeout=120)[1]


def burst(process):
    process.stdin.write("x")
    process.stdin.flush()
    assert process.stdout.readline() == "done\n"


def start_export(trace, url, *flags):
    command = [URTRACE, "export", trace, "--to", "otlp", "--endpoint", url, *flags]
    env = environment_for(PATIENT)
    return subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True)


def calls_in(sink):
    return len({span.span_id for span in named(sink.spans, "clGetDeviceInfo")})


def test_run_sends_while_the_program_runs_what_a_later_export_sends(scenario, tmp_path):
    trace = tmp_path / "trace"
    with http_sink() as sink:
        url = sink.url.replace("//", "//me:hunter2@")
        env = {"URTRACE_OTLP_SPANS_PER_TRACE": 500, "OTEL_METRIC_EXPORT_INTERVAL": 100}
        with paced(scenario, trace, URTRACE_OTLP=url, **env) as process:
            for count in 1, 2:
                burst(process)
                wait_until(lambda count=count: calls_in(sink) == 2 * BURST * count)
            wait_until(lambda: sink.metrics and sink.logs)
            wait_until(lambda: any(span.name.endswith("(continued)") for span in sink.spans))
    assert process.returncode == 0
    assert f"spans: {len(sink.spans)} sent, 0 rejected, 0 unsent" in process.said
    later = exported(trace, "--spans-per-trace", "500")
    assert ids_of(sink.spans) == ids_of(later.spans)
    assert len(sink.logs) == len(later.logs)
    assert not any(b"hunter2" in path.read_bytes() for path in trace.rglob("*") if path.is_file())


@pytest.mark.parametrize("killed", [False, True])
def test_follow_sends_a_running_call_once_its_fate_is_known(hanging, killed):
    trace, process = hanging
    with http_sink() as sink, start_export(trace, sink.url, "--follow") as follower:
        wait_until(lambda: named(sink.spans, "clCreateUserEvent"))
        assert not named(sink.spans, "clWaitForEvents")
        process.kill() if killed else process.stdin.close()
        assert follower.wait() == 0
    [span] = named(sink.spans, "clWaitForEvents")
    assert attributes(span).get("urtrace.unfinished") == ("never returned" if killed else None)
    assert attributes(span)["urtrace.range"] == "waiting"
    assert ids_of(sink.spans) == ids_of(exported(trace).spans)


@pytest.mark.parametrize(("way", "flags"), [("run", []), ("env", ["--linger", "600s"])])
def test_follow_outlasts_a_gap_between_programs(scenario, tmp_path, way, flags):
    trace, script = tmp_path / "t", ["sh", "-c", '"$0" none; echo; read _; "$0" none', scenario]
    command, env = command_for(script, trace, way=way, env=runtimes.pocl().env)
    pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
    with http_sink() as sink, subprocess.Popen(command, env=env, **pipes) as program:
        program.stdout.readline()
        with start_export(trace, sink.url, "--follow", *flags) as follower:
            try:
                wait_until(lambda: named(sink.spans, "clCreateContext"))
                program.stdin.close()
                wait_until(lambda: len(named(sink.spans, "clCreateContext")) == 2)
                assert follower.poll() is None if flags else follower.wait() == 0
            finally:
                follower.kill()


def test_linger_counts_from_a_process_that_was_never_seen_running(scenario, tmp_path, monkeypatch):
    clock = [0]
    monkeypatch.setattr(export_command, "time", SimpleNamespace(monotonic_ns=lambda: clock[0]))
    more_may_come, answers = export_command.more_may_come(str(tmp_path), 10), []
    for clock[0] in 0, 8, 17, 18:
        if clock[0] <= 8:
            run([scenario, "none"], tmp_path, way="preload", env=runtimes.pocl().env)
        answers.append(more_may_come())
    assert answers == [True, True, True, False]


def test_a_receiver_that_never_answers_does_not_hold_the_program_up(scenario, tmp_path):
    released = threading.Event()
    with (
        http_sink(lambda *_: released.wait() and None) as sink,
        paced(scenario, tmp_path / "t", URTRACE_OTLP=sink.url) as process,
        contextlib.ExitStack() as leaving,
    ):
        leaving.callback(released.set)
        wait_until(lambda: sink.attempts)
        for _ in range(5):
            burst(process)
        assert not sink.spans
    assert calls_in(sink) == 10 * BURST


def test_a_dead_receiver_costs_neither_the_status_nor_the_trace(scenario, tmp_path):
    with closed_port() as port:
        flags = "--no-summary", "-o", tmp_path / "t", "--otlp", f"http://127.0.0.1:{port}"
        env = runtimes.pocl().env | PATIENT
        done = urtrace("run", *flags, "--", scenario, "fail", env=env, check=False)
    assert done.returncode == 7
    assert f"spans: 0 sent, 0 rejected, {len(exported(tmp_path / 't').spans)} unsent" in done.stderr


@pytest.mark.parametrize(
    "flags", [["--otlp", "nowhere"], ["--otlp-ratio", "2"], ["--otlp-min-duration", "5"]]
)
def test_a_bad_setting_is_refused_before_the_program_starts(flags, tmp_path):
    done = urtrace(
        "run", "-o", tmp_path / "t", *flags, "--", "touch", tmp_path / "ran", check=False
    )
    assert (done.returncode, done.stderr.count("\n"), list(tmp_path.iterdir())) == (2, 1, [])


@pytest.mark.parametrize("protocol", ["http/protobuf", "grpc"])
def test_rotel_killed_and_restarted_midway(scenario, tmp_path, protocol):
    trace = tmp_path / "trace"
    with http_sink() as sink, rotel_urls() as urls, contextlib.ExitStack() as running:
        with rotel(sink, urls, kill=True):
            env = {"URTRACE_OTLP": urls[protocol], "OTEL_EXPORTER_OTLP_PROTOCOL": protocol}
            process = running.enter_context(paced(scenario, trace, **env))
            burst(process)
            # What rotel has acknowledged and not passed on dies with it, so wait for all of it.
            due = {ids for ids in ids_of(exported(trace).spans) if ids[2]}
            wait_until(lambda: due <= set(ids_of(sink.spans)))
        burst(process)
        assert any("waiting for" in line for line in process.stderr)
        with rotel(sink, urls):
            burst(process)
            running.close()
            expected = set(ids_of(exported(trace).spans))
            wait_until(lambda: expected <= set(ids_of(sink.spans)))
    assert f"spans: {len(expected)} sent, 0 rejected, 0 unsent" in process.said
    assert set(ids_of(sink.spans)) == expected  # an answer may have died too, and been made good


@pytest.mark.parametrize("how", ["gave up", "killed", "terminated", "read-only"])
def test_an_interrupted_export_resumes_where_it_stopped(spun, tmp_path, monkeypatch, how):
    trace = shutil.copytree(spun, tmp_path / "trace")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    if how == "read-only":
        (trace / "exports").touch()  # which stops even root
    busy = 503, {"Retry-After": "500"}, b""
    ending = {"killed": signal.SIGKILL, "terminated": signal.SIGTERM}.get(how)
    with http_sink(lambda number, _: busy if number > 1 else None) as sink:
        with start_export(trace, sink.url, "--retry-for", "600" if ending else "0") as first:
            if ending:
                wait_until(lambda: len(sink.attempts) > 1)
                assert "another urtrace" in export(trace, sink.url, check=False).stderr
                first.send_signal(ending)
            counted = f"spans: {len(sink.spans)} sent" if first.wait() > 0 else ""
            assert first.returncode == {"killed": -9, "terminated": 143}.get(how, 1)
            assert counted in first.stderr.read()
        assert (tmp_path / "state").exists() == (how == "read-only")
        before, expected = len(sink.spans), ids_of(exported(trace).spans)
        assert 0 < before < len(expected), "another endpoint gets everything"
        sink.answer = lambda *_: None
        assert f"0 unsent, {before} sent before" in export(trace, sink.url).stderr
        assert ids_of(sink.spans) == expected
        export(trace, sink.url)
        assert len(sink.spans) == 2 * len(expected), "a finished export leaves nothing behind"


def test_trace_ids_outlast_what_the_flight_recorder_drops(scenario, tmp_path):
    trace, flags = tmp_path / "trace", {"URTRACE_OTLP_SPANS_PER_TRACE": 700}
    with (
        http_sink() as sink,
        paced(scenario, trace, URTRACE_OTLP=sink.url, **flags) as process,
    ):
        burst(process)
        burst(process)
        wait_until(lambda: calls_in(sink) == 4 * BURST)
    # As the flight recorder does: the first burst's second thread is gone.
    opened = Source(trace)
    dropped = min((c for c in opened.chunks.values() if c.visible == BURST), key=opened.start_of)
    Path(dropped.path).unlink()
    live, later = (
        {span.span_id: span.trace_id for span in named(each.spans, "clGetDeviceInfo")}
        for each in (sink, exported(trace, env=flags))
    )
    assert later.items() < live.items()


def test_a_receiver_that_refuses_is_named_while_the_program_runs(scenario, tmp_path):
    with (
        http_sink(lambda *_: (401, {}, b"")) as sink,
        paced(scenario, tmp_path / "t", URTRACE_OTLP=sink.url) as process,
    ):
        assert any("401 Unauthorized; no more traces" in line for line in process.stderr)


def test_switching_opentelemetry_off_does_not_stop_the_program(scenario, tmp_path):
    with http_sink() as sink:
        env = runtimes.pocl().env | {"URTRACE_OTLP": sink.url, "OTEL_SDK_DISABLED": "TRUE"}
        done = run([scenario, "fail"], tmp_path / "t", env=env, check=False)
        assert export(tmp_path / "t", sink.url, env=env, check=False).returncode == 2
    assert (done.returncode, "nothing to send" in done.stderr, sink.attempts) == (7, True, [])


def test_what_a_live_export_left_unsent_goes_later(scenario, tmp_path):
    trace = tmp_path / "trace"
    with http_sink() as sink:
        with paced(scenario, trace, URTRACE_OTLP=sink.url, URTRACE_OTLP_RETRY_FOR=0) as process:
            burst(process)
            wait_until(lambda: calls_in(sink) == 2 * BURST)
            sink.answer = lambda *_: (503, {}, b"")
            burst(process)
        assert "will send the rest" in process.said
        sink.answer = lambda *_: None
        export(trace, sink.url)
    later = exported(trace)
    assert (ids_of(sink.spans), len(sink.logs)) == (ids_of(later.spans), len(later.logs))


def test_spans_do_not_wait_for_a_dead_receiver_of_metrics(scenario, tmp_path):
    with http_sink() as sink, closed_port() as port:
        env = {
            "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": f"{sink.url}/v1/traces",
            "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT": f"http://127.0.0.1:{port}/v1/metrics",
            "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT": f"{sink.url}/v1/logs",
        }
        with paced(scenario, tmp_path / "t", URTRACE_OTLP=1, **env) as process:
            for count in 1, 2:
                burst(process)
                wait_until(lambda count=count: calls_in(sink) == 2 * BURST * count)
    assert "metric points: 0 sent" in process.said


@contextlib.contextmanager
def hung_for(sink, signal):
    """Gives variables that send one signal to a receiver that answers only once it is released."""
    released = threading.Event()
    with http_sink(lambda *_: released.wait() and (200, {}, b"")) as hung:
        hung.release = released.set
        hung.env = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": sink.url,
            f"OTEL_EXPORTER_OTLP_{signal}_ENDPOINT": f"{hung.url}/hung",
            "OTEL_METRIC_EXPORT_INTERVAL": 1,
        }
        yield hung


@pytest.mark.parametrize("name", ["METRICS", "LOGS"])
def test_spans_do_not_wait_for_a_hung_receiver_of_another_signal(scenario, tmp_path, name):
    with (
        http_sink() as sink,
        hung_for(sink, name) as hung,
        paced(scenario, tmp_path / "t", URTRACE_OTLP=1, **hung.env) as process,
        contextlib.ExitStack() as leaving,
    ):
        leaving.callback(hung.release)
        burst(process)
        wait_until(lambda: hung.attempts)
        burst(process)
        wait_until(lambda: calls_in(sink) == 4 * BURST)
        assert len(hung.attempts) == 1
    assert process.said.count(" sent, 0 rejected, 0 unsent") == 3


def test_following_ends_if_a_run_has_ended_with_no_process(tmp_path):
    urtrace("run", "-o", tmp_path / "run", "--", "true")
    assert "spans: 0 sent" in exported(tmp_path / "run", "--follow").done.stderr
    assert urtrace("log", tmp_path / "run", "--follow").stdout == ""
    urtrace("env", "-o", tmp_path / "env")
    assert export_command.more_may_come(str(tmp_path / "env"), 0)()


def test_the_first_rank_sends_for_the_whole_job(scenario, tmp_path):
    trace = tmp_path / "trace"
    with http_sink() as sink:
        job = {
            "URTRACE_OTLP": sink.url,
            "SLURM_JOB_ID": 1,
            "SLURM_STEP_ID": 0,
            "SLURM_STEP_NUM_TASKS": 2,
        }
        with paced(scenario, trace, SLURM_PROCID=0, **job) as first:
            burst(first)
            with paced(scenario, trace, SLURM_PROCID=1, **job) as second:
                burst(second)
                first.stdin.close()
                first.stdin = None
                wait_until((trace / "ranks/0.done").exists)
                burst(second)
    assert ("spans:" in first.said, "spans:" in second.said) == (True, False)
    assert len(set(ids_of(sink.spans))) == len(sink.spans)
    assert calls_in(sink) == 6 * BURST
