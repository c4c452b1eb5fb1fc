"""`urtrace [flags] COMMAND`, whose flags are those of Unified Runtime's tool of the same name."""

import json
import re
import signal
import subprocess

import pytest

from tests.export.conftest import ROOT
from tests.support import URTRACE, compile_c, environment_for, runtimes, urtrace

PLATFORMS = (
    "clGetPlatformIDs(.num_entries = 1, .platforms = [platform#1], .num_platforms = nullptr)"
)


@pytest.fixture
def live(scenario, tmp_path):
    def live(*flags, mode=("none",), check=True):
        (scratch := tmp_path / "scratch").mkdir(exist_ok=True)
        env = runtimes.pocl().env | {"TMPDIR": scratch}
        done = urtrace(*flags, scenario, *mode, env=env, check=check)
        assert not list(scratch.iterdir())
        return done

    return live


def test_calls_go_to_stderr_and_the_status_is_the_commands(live):
    done = live(mode=["fail"], check=False)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (7, "", 3)
    assert done.stderr.startswith(f"{PLATFORMS} -> CL_SUCCESS;\n")


def test_death_by_a_signal_is_passed_on():
    assert urtrace("sh", "-c", "kill -TERM $$", check=False).returncode == -signal.SIGTERM


def test_begin_and_end_nest_and_the_filter_matches_whole_names(live):
    flags = "--stdout", "--print-begin", "--no-args", "--filter", "clFinis|.*[eE]vent.*"
    lines = live(*flags, mode=["compute"]).stdout.splitlines()
    events = [re.match(r"(\w+)\((\d+)\) - (\S+)\(\.\.\.\)", line).groups() for line in lines]
    assert events[0][::2] == ("begin", "clSetEventCallback")
    at = [event[::2] for event in events].index(("begin", "clGetEventInfo"))
    assert [event[0] for event in events[at - 1 : at + 3]] == ["begin", "begin", "end", "end"]
    assert events[at - 1][1:] == events[at + 2][1:]
    assert len(events) == 6


@pytest.mark.parametrize(
    ("unit", "form"), [("ns", r"\d+ns"), ("s", r"\d+\.\d*[1-9]s"), ("auto", r"[1-9][\d.]*[num]?s")]
)
def test_profiling(live, unit, form):
    lines = live("--profiling", "--time-unit", unit, "--flush", "info").stderr.splitlines()
    assert [bool(re.search(rf"-> CL_SUCCESS; \({form}\)$", line)) for line in lines] == [True] * 3


def test_json_is_chromes_format_and_replaces_the_file(live, tmp_path):
    (file := tmp_path / "calls.json").write_text("old " * 9999)
    assert live("--json", "--file", file, mode=["spin", "3000"]).stderr == ""
    *events, closing = json.loads(file.read_text())["traceEvents"]
    assert list(events[0]) == ["cat", "ph", "pid", "tid", "ts", "dur", "name", "args"]
    assert events[0]["name"] + events[0]["args"] == PLATFORMS
    assert (len(events), closing["name"]) == (3 + 4 * 3000, "")


def test_calls_show_while_the_command_runs(scenario):
    command, env = (
        [URTRACE, "--print-begin", scenario, "hang"],
        environment_for(runtimes.pocl().env),
    )
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=env, text=True, **pipes) as process:
        assert next(line for line in process.stderr if "clWait" in line).startswith("begin(5)")
        process.stdin.close()
        assert [line[:6] for line in process.stderr if "clWait" in line] == ["end(5)"]
    assert process.returncode == 0


def test_a_call_that_the_command_died_in_is_named(scenario):
    command = [URTRACE, "--print-begin", scenario, "hang"]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    env = environment_for(runtimes.pocl().env)
    with subprocess.Popen(command, env=env, text=True, **pipes) as process:
        next(line for line in process.stderr if "clWait" in line)
        process.terminate()
        assert process.stderr.read() == "urtrace: clWaitForEvents had not returned\n"
    assert process.returncode == -signal.SIGTERM


def test_an_adapter_is_found_and_loaded_alone(tmp_path):
    runtime = runtimes.ur("2026.1")
    program = compile_c(ROOT / "benchmarks/workloads/ur_calls.c", *runtime.flags)
    adapter = "libur_adapter_opencl.so.0"
    flags = "--adapter", adapter, "--libpath", runtime.prefix, "--recursive", "--api", "ur"
    script = 'echo "$UR_ADAPTERS_FORCE_LOAD"; exec "$0" 1'
    done = urtrace(*flags, "sh", "-c", script, program, env=runtime.env)
    assert re.match(f'"{runtime.prefix}/.*/{adapter}"\n', done.stdout)
    assert ".pPropValue = UR_BACKEND_OPENCL" in done.stderr


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--mock-as", "metal", "true"], "metal"),
        (["--filter", "(", "true"], "--filter"),
        (["--adapter", "libnone.so", "true"], "libnone.so"),
        (["no-such-command"], "no-such-command"),
        ([], "no command"),
    ],
)
def test_bad_input_gets_one_line_and_spares_the_file(flags, cause, tmp_path):
    (file := tmp_path / "calls").write_text("old")
    done = urtrace("--file", file, *flags, check=False)
    assert done.returncode != 0
    assert (done.stderr.count("\n"), file.read_text()) == (1, "old")
    assert cause in done.stderr
