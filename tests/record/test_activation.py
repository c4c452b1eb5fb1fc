"""Switching recording on, off and over, by options and by the environment."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import urtrace as package
from tests.record.programs import program, ticks_in
from tests.support import URTRACE, WAYS, command_for, compile_c, run, runtimes, urtrace

POCL = runtimes.pocl().env


@pytest.mark.parametrize("way", WAYS)
def test_each_way_records_into_an_awkward_path(tmp_path, way):
    trace = tmp_path / 'it\'s: a "$trace"\n`here`'
    run([program("ticks")], trace, way=way, env=POCL, input="5")
    assert ticks_in(trace) == 5


@pytest.mark.parametrize("folder", ["a b", "a:b", "it's $ORIGIN", "x" * 250])
def test_urtrace_may_be_installed_under_an_awkward_path(tmp_path, folder):
    shutil.copytree(Path(package.__file__).parent, tmp_path / folder / "urtrace")
    env = POCL | {"XDG_CACHE_HOME": tmp_path / "cache"}
    copy, options = [sys.executable, "-Sm", "urtrace"], {"cwd": tmp_path / folder, "input": "5"}
    run([*copy, "run", "--no-summary", "-o", "../run", program("ticks")], env=env, **options)
    stub = run([*copy, "lib"], env=env, **options).stdout.strip()
    assert Path(stub).is_relative_to(tmp_path / "cache")
    env |= {"LD_PRELOAD": stub, "URTRACE_OUTPUT": tmp_path / "preload"}
    run([program("ticks")], env=env, **options)
    assert ticks_in(tmp_path / "run") == ticks_in(tmp_path / "preload") == 5


def test_the_users_audit_library_is_kept_and_ours_is_added_once(tmp_path):
    theirs = compile_c("unsigned la_version(unsigned v) { return v; }", "-shared", "-fPIC")
    script = """
        eval "$("$0" env -o one --api ur)"; eval "$("$0" env -o two --api '')"
        echo "$LD_AUDIT"; echo "$URTRACE_OUTPUT ${URTRACE_API-unset}"
        "$0" run --no-summary -o three printenv LD_AUDIT
        eval "$("$0" env --off)"; echo "$LD_AUDIT ${URTRACE_OUTPUT-unset}"
    """
    done = run(["sh", "-ec", script, URTRACE], env={"LD_AUDIT": theirs}, cwd=tmp_path)
    both = f"{theirs}:{Path(package.__file__).parent}/_native/liburtrace-collector.so"
    assert done.stdout.splitlines() == [both, f"{tmp_path}/two unset", both, f"{theirs} unset"]


@pytest.mark.parametrize(
    ("options", "env", "expected"),
    [
        (["--filter", "clGetPlatform[[:upper:]]nfo"], {}, 5),
        (["--filter", "clGetPlatform"], {}, 0),
        (["--api", "ur,hip"], {}, 0),
        ([], {"URTRACE_API": "hip"}, 0),
        (["--api", "opencl"], {"URTRACE_API": "hip"}, 5),
        (["--last", "1.5mib", "--max-size", "1048576"], {}, 5),
        (["--last", ".5G", "--max-size", "1024KB"], {}, 5),
        (["--paused"], {}, 0),
        (["--no-paused"], {"URTRACE_PAUSED": 1}, 5),
    ],
)
def test_options_reach_the_collector(tmp_path, options, env, expected):
    command = ("run", "--no-summary", *options, program("ticks"))
    done = urtrace(*command, env=POCL | env | {"URTRACE_OUTPUT": tmp_path}, input="5")
    assert (done.stderr, ticks_in(tmp_path)) == ("", expected)


@pytest.mark.parametrize("way", WAYS)
def test_pause_and_resume_act_on_a_running_process(tmp_path, way):
    trace = tmp_path / "trace"
    command, env = command_for([program("ticks")], trace, way=way, env=POCL | {"URTRACE_PAUSED": 1})
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=env, **pipes) as process:
        for count, then in [(1, "resume"), (20, "pause"), (300, "resume"), (4000, "resume")]:
            print(count, file=process.stdin, flush=True)
            assert process.stdout.readline() == "done\n"
            urtrace(then, trace)
    assert ticks_in(trace) == 4020
    losses = package.open(trace).losses
    assert losses["count"].tolist() == [302]  # with the first clGetPlatformIDs


def test_pause_and_resume_act_on_processes_that_start_later(tmp_path):
    script = '"$0" pause "$2"; echo 1 | "$1"; "$0" resume "$2"; echo 20 | "$1"'
    run(["sh", "-ec", script, URTRACE, program("ticks"), tmp_path], tmp_path, env=POCL)
    assert ticks_in(tmp_path) == 20
