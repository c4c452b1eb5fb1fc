import subprocess
import sys

import pytest

import urtrace
from tests.collector.programs import lost, markers, on_stand_in, stand_in, traced_like_bare
from tests.support import WAYS, command_for, run

MULTIPROCESSING = """
import ctypes, multiprocessing, sys

def mark(_):
    ctypes.CDLL(sys.argv[1]).clGetPlatformInfo(None, 0x900, ctypes.c_size_t(77), bytes(77), None)

if __name__ == "__main__":
    mark(None)
    with multiprocessing.get_context(sys.argv[2]).Pool(2, maxtasksperchild=5) as pool:
        pool.map(mark, range(20), chunksize=1)
"""


@pytest.mark.parametrize(
    "case",
    ["fork", "raw_clone", "vfork", "failed_vfork", "spawn", "system", "fork_among_threads"],
)
def test_parent_and_child_are_recorded_apart(tmp_path, case):
    trace = traced_like_bare([on_stand_in("family.c", "-w"), case], tmp_path / "t")
    calls = trace.calls[trace.calls["function"] == "clGetPlatformInfo"]
    children = [1] * 100 if case == "fork_among_threads" else [100]
    assert sorted(calls.groupby("pid").size()) == [*children, 100]
    assert lost(trace) == 0


def test_children_that_skip_their_destructors_leave_no_buffers_behind(tmp_path):
    run([on_stand_in("family.c", "-w"), "fork_among_threads"], tmp_path / "t")
    assert list((tmp_path / "t/live").iterdir()) == []


@pytest.mark.parametrize("way", WAYS)
def test_a_daemon_outlives_the_launcher(tmp_path, way):
    command, env = command_for([on_stand_in("family.c", "-w"), "daemon"], tmp_path / "t", way=way)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=env, text=True, **pipes) as launcher:
        assert launcher.wait(60) == 0
        assert launcher.communicate("\n")[0] == "daemon done\n"
    assert markers(urtrace.open(tmp_path / "t")) == 200


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_python_multiprocessing(tmp_path, method):
    (tmp_path / "pool.py").write_text(MULTIPROCESSING)
    run([sys.executable, tmp_path / "pool.py", stand_in(), method], tmp_path / "t")
    trace = urtrace.open(tmp_path / "t")
    assert (markers(trace), lost(trace)) == (21, 0)


def test_many_hosts_with_the_same_pid_write_into_one_directory(tmp_path):
    isolated = ["unshare", "--user", "--map-root-user", "--uts", "--pid", "--fork", "sh", "-c"]
    script = f'hostname "$0" && exec {on_stand_in("family.c", "-w")} alone'
    hosts = ["one", "one", "two", "three.example"]
    commands = [command_for([*isolated, script, h], tmp_path / "t", way="preload") for h in hosts]
    programs = [subprocess.Popen(command, env=env) for command, env in commands]
    assert [program.wait() for program in programs] == [0] * 4
    trace = urtrace.open(tmp_path / "t")
    assert sorted(trace.processes["host"]) == sorted(hosts)
    assert set(trace.calls["pid"]) == {1}
    assert trace.calls.groupby("process").size().tolist() == [102] * 4
