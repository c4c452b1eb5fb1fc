import json
import re
import shlex
import signal
import subprocess
import time
from pathlib import Path

import pytest

from tests.faults.programs import HERE, opencl
from tests.support import URTRACE, command_for, run, urtrace


def running(program):
    found = 0
    for process in Path("/proc").glob("[0-9]*/exe"):
        try:
            found += process.readlink() == program
        except OSError:
            continue
    return found


def assert_all_die(program):
    """A process that was sent SIGKILL is still there until it is next scheduled."""
    deadline = time.monotonic() + 60
    while running(program):
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def coping(tmp_path):
    copy = tmp_path / "co ping"
    copy.write_bytes(opencl("coping").read_bytes())
    copy.chmod(0o700)
    return copy


def test_each_site_gets_the_verdict_that_its_comment_gives(tmp_path, coping):
    done = urtrace("sweep", "--mock", "--json", "--timeout=200", "-j4", "--", coping, check=False)
    results = json.loads(done.stdout)
    lines = enumerate((HERE / "coping.c").read_text().splitlines(), 1)
    expected = {f"coping.c:{n}": line.split("// ")[1] for n, line in lines if "// " in line}
    assert {result["place"]: result["outcome"] for result in results} == expected
    assert (done.returncode, len(results)) == (1, len(expected))
    crashed, leaked, *_ = results
    assert leaked["evidence"] == 'left 1 buffer; exit status 1, said "giving up"'
    again = run([URTRACE, *shlex.split(crashed["reproduce"])[1:]], cwd=tmp_path, check=False)
    assert again.returncode == -signal.SIGSEGV


def test_a_hang_is_killed_with_its_children(coping):
    """It has the sweep to itself, so that no run that should end has a time limit."""
    done = urtrace(
        "sweep", "--mock", "--json", "--filter=clGetPlatformInfo", coping, "hang", check=False
    )
    assert [result["outcome"] for result in json.loads(done.stdout)] == ["hung"]
    assert_all_die(coping)


def test_every_documented_error_of_chosen_functions(coping):
    output = urtrace("sweep", "--mock", "--every-error", "--filter=clGetDeviceIDs", coping).stdout
    assert set(
        re.findall(r"^handled +clGetDeviceIDs at coping.c:\d+ -> (\w+)", output, re.MULTILINE)
    ) == {
        *("CL_OUT_OF_HOST_MEMORY", "CL_OUT_OF_RESOURCES", "CL_INVALID_VALUE"),
        *("CL_INVALID_PLATFORM", "CL_INVALID_DEVICE_TYPE", "CL_DEVICE_NOT_FOUND"),
    }
    assert output.endswith("\n6 tried: 6 handled\n")


def test_lines_of_a_python_program_are_sites_of_their_own(tmp_path):
    (tmp_path / "app.py").write_text(
        "import pyopencl as cl\n"
        "queue = cl.CommandQueue(cl.create_some_context(interactive=False))\n"
        "queue.flush()\n"
        "try: queue.flush()\n"
        "except cl.Error: __import__('os').abort()\n"
    )
    command = [Path(URTRACE).with_name("python"), tmp_path / "app.py"]
    done = urtrace("sweep", "--mock", "--json", "--filter=clFlush", *command, check=False)
    found = {result["place"]: result["outcome"] for result in json.loads(done.stdout)}
    assert found == {"app.py:3": "handled", "app.py:4": "crashed"}


def test_an_interrupted_sweep_reports_what_it_has_and_leaves_nothing(tmp_path, coping):
    (tmp_path / "tmp").mkdir()
    command = [URTRACE, "sweep", "--mock", "-j1", "--timeout=200", coping, "hang"]
    command, env = command_for(command, env={"TMPDIR": tmp_path / "tmp"})
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as sweep:
        while running(coping) < 2 and sweep.poll() is None:
            time.sleep(0.05)
        sweep.terminate()
        assert " tried: " in sweep.communicate()[0]
    assert not list((tmp_path / "tmp").iterdir())
    assert_all_die(coping)


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ([], "no command"),
        (["true"], "made no calls"),
        (["sh", "-c", "kill -SEGV $$"], "crashed with no fault injected"),
        (["--timeout=0.2", "sleep", "60"], "hung with no fault injected"),
        (["-j0", "true"], "--jobs"),
        (["--timeout=nan", "true"], "--timeout"),
        (["--filter=(", "true"], "--filter"),
    ],
)
def test_refusals(arguments, problem):
    done = urtrace("sweep", *arguments, check=False)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert problem in done.stderr
