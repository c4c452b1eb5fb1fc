import json
import random
import signal
import subprocess
import time

import pytest

import urtrace
from tests import support
from tests.collector import counting
from tests.collector.programs import lost, markers, on_pocl, on_stand_in, traced_like_bare
from tests.support import command_for, compile_c, runtimes

DEADLY = [signal.SIGKILL] * 20 + [signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGALRM]


@pytest.mark.parametrize(("seed", "number"), list(enumerate(DEADLY)))
def test_a_signal_at_any_moment_loses_no_call(tmp_path, seed, number):
    counting.kill_and_check(tmp_path, random.Random(seed).uniform(0, 0.01), number)


def test_many_threads_give_an_exact_count(tmp_path):
    program, _ = counting.start(tmp_path, threads=64, calls=20_000)
    assert program.wait() == 0
    calls = urtrace.open(tmp_path / "t").calls
    assert calls.groupby("tid").size().tolist() == [20_000] * 64


def test_threads_that_come_and_go_share_their_lanes(tmp_path):
    traced_like_bare([on_pocl("lifecycle.c"), "short_threads"], tmp_path / "t")
    assert len(list((tmp_path / "t/calls").iterdir())) < 20  # of 2,000 threads, 8 at a time


def test_a_process_that_runs_out_of_memory(tmp_path):
    source = """
        #include <sys/resource.h>
        #include "marker.h"
        int main(void) {
          MARK(1);
          setrlimit(RLIMIT_AS, &(struct rlimit){1, 1});
          while (malloc(4096));
          MARK(20000);
          abort();
        }"""
    (tmp_path / "starved.c").write_text(source)
    trace = traced_like_bare([on_stand_in(tmp_path / "starved.c")], tmp_path / "t")
    assert (markers(trace), lost(trace)) == (20001, 0)


def test_summary_opens_with_the_call_that_a_live_process_hangs_in(tmp_path):
    source = """
        #include <CL/cl.h>
        int main(void) {
          cl_context context = clCreateContextFromType(NULL, CL_DEVICE_TYPE_ALL, NULL, NULL, NULL);
          cl_event never = clCreateUserEvent(context, NULL);
          clWaitForEvents(1, &never);
        }"""
    pocl, trace = runtimes.pocl(), tmp_path / "t"
    command, env = command_for([compile_c(source, *pocl.flags)], trace, way="preload", env=pocl.env)
    with subprocess.Popen(command, env=env) as program:
        try:
            deadline = time.monotonic() + 60
            while "clWaitForEvents" not in support.urtrace("summary", trace, check=False).stdout:
                assert time.monotonic() < deadline
            lines = support.urtrace("summary", trace).stdout.splitlines()
        finally:
            program.kill()
    first = next(line for line in lines if "clWait" in line or "clCreate" in line)
    assert "clWaitForEvents" in first
    assert "event#1" in first


def test_a_call_of_many_seconds_keeps_its_duration(tmp_path):
    source = """
        #include <unistd.h>
        #include "marker.h"
        static void slow(void) { usleep(4400000); }
        int main(void) { clFlush((cl_command_queue)slow); MARK(1); }"""
    (tmp_path / "slow.c").write_text(source)
    before = time.time_ns()
    support.run([on_stand_in(tmp_path / "slow.c")], tmp_path / "t", way="preload")
    slow, following, _ = urtrace.open(tmp_path / "t").calls.itertuples()
    assert slow.duration_ns >= 4_400_000_000
    assert before < slow.start_ns
    assert slow.start_ns + slow.duration_ns <= following.start_ns < time.time_ns()


def test_times_agree_with_the_programs_own_clock(tmp_path):
    source = """
        #include <stdio.h>
        #include <time.h>
        #include "marker.h"
        static long now(void) {
          struct timespec t;
          return clock_gettime(CLOCK_MONOTONIC, &t), t.tv_sec * 1000000000 + t.tv_nsec;
        }
        int main(void) {
          for (int i = 0; i < 50000; i++) {
            long before = now();
            clRetainEvent(NULL);
            printf("[%ld, %ld]\\n", before, now());
          }
        }"""
    (tmp_path / "timed.c").write_text(source)
    shown = support.run([on_stand_in(tmp_path / "timed.c")], tmp_path / "t", way="preload").stdout
    before, after = zip(*map(json.loads, shown.splitlines()), strict=True)
    calls = urtrace.open(tmp_path / "t").calls
    start = calls["start_ns"].to_numpy()
    end = start + calls["duration_ns"].to_numpy("int64")
    # One offset between the two clocks must put every call inside its pair of readings.
    assert (end - after).max() <= (start - before).min() + 1000
    assert (start[1:] >= end[:-1]).all()
