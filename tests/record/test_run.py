"""`urtrace run` starts the program as it would start bare."""

import json
import os
import signal
import stat
import subprocess
import sys

import pytest

from tests.record.programs import assert_refused, program
from tests.support import URTRACE, command_for, run, runtimes, urtrace


def unusual_start():
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1, signal.SIGTERM])
    os.umask(0o027)
    os.close(0)


@pytest.mark.parametrize("prepare", [None, unusual_start, lambda: os.close(2)])
def test_the_program_inherits_what_it_would_bare(tmp_path, prepare):
    command = [program("world"), "--", "-o", "", "two words", os.fsdecode(b"\xff")]
    with open(os.devnull) as extra:
        bare, traced = (
            run(
                command,
                trace,
                env={"LANG": "C", "LC_ALL": "", "ODD": os.fsdecode(b"a=\xfe")},
                pass_fds=[extra.fileno()],
                preexec_fn=prepare,
                text=False,
            ).stdout.splitlines()
            for trace in (None, tmp_path)
        )
    ours = (b"variable LD_AUDIT=", b"variable URTRACE_OUTPUT=")
    assert len(traced) == len(bare) + len(ours)
    assert [line for line in traced if not line.startswith(ours)] == bare


@pytest.mark.parametrize("status", [0, 1, 2, 127, 255])
def test_the_status_and_streams_are_the_programs(tmp_path, status):
    done = run(["sh", "-c", f"cat; echo e >&2; exit {status}"], tmp_path, input="in", check=False)
    assert (done.returncode, done.stdout, done.stderr) == (status, "in", "e\n")


def test_a_pipe_closes_when_the_program_closes_it(tmp_path):
    read, write = os.pipe()
    command, env = command_for(["bash", "-c", f"exec 1>&- {write}>&-; read"], tmp_path)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "pass_fds": [write]}
    with subprocess.Popen(command, env=env, **pipes) as launcher, open(read, "rb") as other:
        os.close(write)
        assert launcher.stdout.read() == other.read() == b""
        assert launcher.poll() is None


def test_it_does_not_wait_for_a_daemon(tmp_path):
    daemon = int(run(["sh", "-c", "sleep 900 >/dev/null 2>&1 & echo $!"], tmp_path).stdout)
    assert os.path.exists(f"/proc/{daemon}/exe")
    os.kill(daemon, signal.SIGKILL)


def test_a_script_with_no_interpreter_line_runs_as_in_a_shell(tmp_path):
    script = tmp_path / "script"
    script.write_text('echo "$1"\n')
    script.chmod(0o700)
    assert run([script, "hello"], tmp_path / "trace").stdout == "hello\n"


def test_nothing_heavy_is_imported_first(tmp_path):
    command = [sys.executable, "-Ximporttime", URTRACE, "run", "--no-summary", "-o", tmp_path]
    listing = run([*command, "true"]).stderr
    imported = {line.rpartition("|")[2].strip() for line in listing.splitlines()}
    assert "urtrace.record.launch" in imported
    assert not imported & {"numpy", "pandas", "pyarrow", "msgspec", "rich", "subprocess"}


def test_the_summary_goes_to_stderr(tmp_path):
    done = run([program("ticks")], tmp_path, env=runtimes.pocl().env, input="3", summary=True)
    assert done.stdout == "done\n"
    assert "clGetPlatformInfo" in done.stderr


def test_a_failing_summary_keeps_the_status(tmp_path):
    script = 'rm -r "$URTRACE_OUTPUT"; exit 5'
    done = run(["sh", "-c", script], tmp_path / "trace", summary=True, check=False)
    assert_refused(done, "no summary", status=5)


@pytest.mark.parametrize("closed", ["2>&-", "2>/dev/full"])
def test_a_broken_stderr_keeps_the_status_and_stdout(tmp_path, closed):
    script = f'exec "$0" run -o "$1" sh -c "exit 5" {closed}'
    done = run(["sh", "-c", script, URTRACE, tmp_path], check=False)
    assert (done.returncode, done.stdout) == (5, "")


def test_the_trace_is_private_and_names_its_command(tmp_path):
    trace = tmp_path / "deep" / "trace"
    run(["true", "a b"], trace, umask=0)
    assert json.loads((trace / "urtrace.json").read_text()) == {
        "format": 1,
        "command": ["true", "a b"],
    }
    assert (trace / "spare").read_bytes() == bytes(256)
    assert (trace / "spare").stat().st_blocks > 0
    for path in [trace, *trace.iterdir()]:
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600)


def test_each_run_gets_a_fresh_name(tmp_path):
    said = [urtrace("run", "--no-summary", "true", cwd=tmp_path).stderr for _ in range(3)]
    assert {line.split()[-1] for line in said} == set(os.listdir(tmp_path))
    assert len(os.listdir(tmp_path)) == 3
