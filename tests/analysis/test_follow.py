import subprocess
import time

import pytest

import urtrace
from tests.collector.programs import stand_in
from tests.read.scenes import losses, scene_command
from tests.support import command_for, compile_c, runtimes
from tests.support.hanging import wait_inside
from urtrace.analysis.batch import batches
from urtrace.analysis.functions import TimeByFunction


@pytest.fixture(params=[3, 7000], ids=["in its chunk", "by a late return"])
def hung(request, tmp_path):
    """A program that waits inside clReleaseMemObject for a line."""
    scene = scene_command("hang", request.param)
    command, env = command_for(scene, tmp_path / "t", way="env", env=runtimes.pocl().env)
    with subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        assert child.stdout.readline() == b"waiting\n"
        yield child, tmp_path / "t"
        child.kill()


def test_a_hung_process_shows_where_it_hangs(hung):
    child, path = hung
    trace = urtrace.open(path)
    child.communicate(b"\n")
    running = trace.calls[trace.calls["duration_ns"].isna()]
    assert list(running["depth"]) == [0, 1]
    assert running["result"].isna().all()
    assert trace.args("clReleaseMemObject")["memobj"].tolist() == ["buffer#1"]
    assert list(trace.processes["running"]) == [True]
    assert losses(trace) == {}


def test_a_trace_that_is_growing_fast_has_no_gaps(tmp_path):
    scene = scene_command("markers", 10**9)
    options = runtimes.pocl().env | {"URTRACE_MAX_SIZE": "100M"}
    command, env = command_for(scene, tmp_path / "t", way="env", env=options)
    with subprocess.Popen(command, env=env) as child:
        try:
            while not list(tmp_path.glob("t/calls/*")):
                assert child.poll() is None
            traces = [urtrace.open(tmp_path / "t") for _ in range(3)]
        finally:
            child.kill()
    for trace in traces:
        numbers = trace.args("clGetPlatformInfo")["param_value_size"]
        assert len(numbers)
        assert (numbers == numbers.index).all()
        assert losses(trace).keys() <= {"calls dropped: size limit"}


def test_following_gives_a_running_call_twice_and_ends_as_the_whole_trace(hung):
    child, path = hung
    calls, names, twice = {}, {}, []
    deadline = time.monotonic() + 120
    for batch in batches(path, follow=True, size=5000):
        for call, again in zip(batch.calls.to_pylist(), batch.again, strict=True):
            assert again == (call["id"] in calls)
            twice += [call["function"]] * bool(again)
            calls[call["id"]] = call
        for table in batch.args("clGetMemObjectInfo"):
            names |= zip(table["param_value"].to_pylist(), table["memobj"].to_pylist(), strict=True)
        if not child.stdin.closed and batch.calls["duration_ns"].null_count:
            child.stdin.close()
        assert time.monotonic() < deadline
    assert batch.last
    assert batch.losses == {}
    assert "clReleaseMemObject" in twice

    def without_ids(rows):
        return sorted((c["start_ns"], c["tid"], c["duration_ns"], c["depth"]) for c in rows)

    whole = [call for batch in batches(path) for call in batch.calls.to_pylist()]
    assert without_ids(calls.values()) == without_ids(whole)
    assert len(set(names.values())) == len(names) == len(urtrace.open(path).handles) - 5


def test_a_wait_inside_a_wait_is_not_the_outer_ones_own_time(tmp_path):
    source = """
        #include <unistd.h>
        int clFinish(void (*)(void)), clFlush(void (*)(void));
        static void wait_for_the_end(void) { read(0, &(char){0}, 1); }
        static void flush(void) { clFlush(wait_for_the_end); }
        int main(void) { return clFinish(flush); }"""
    program = compile_c(source, str(library := stand_in()), f"-Wl,-rpath,{library.parent}")
    command, env = command_for([program], tmp_path / "t", way="preload")
    followed = TimeByFunction()
    with subprocess.Popen(command, env=env, stdin=subprocess.PIPE) as child:
        wait_inside("clFlush", child, tmp_path / "t")
        # The next look comes after the program has ended, so both calls return in one batch.
        for batch in batches(tmp_path / "t", follow=True):
            followed.add(batch, following=True)
            child.stdin.close()
            child.wait()
    times = {row.function: row for row in followed.rows()}
    assert times["clFinish"].self_ns == times["clFinish"].total_ns - times["clFlush"].total_ns
