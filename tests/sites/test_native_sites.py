import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import urtrace
from tests import support
from tests.support import compile_c, run, runtimes
from urtrace.analysis.batch import batches
from urtrace.analysis.sites import Sites

CALLING = Path(__file__).with_name("calling.c")
PLUGIN = "int clGetPlatformIDs(int, void *, void *);{}void work(void *p) {{ {}; }}"


def record(trace, *command, **variables):
    run(command, trace, env=runtimes.pocl().env | {"URTRACE_STACKS": 1} | variables)
    return urtrace.open(trace)


def calling(*flags):
    return compile_c(CALLING, *flags, *runtimes.pocl().flags)


def plugin(line, *flags):
    source = PLUGIN.format("\n" * (line - 1), "clGetPlatformIDs(__LINE__, p, 0)")
    return compile_c(source, "-shared", "-fPIC", *flags, name="plugin.so")


def assert_lines_are_right(trace):
    lines = trace.sites["line"][trace.calls["site"]].tolist()
    assert lines == trace.args("clGetPlatformIDs")["num_entries"].tolist()


@pytest.mark.parametrize("flags", [(), ("-no-pie",), ("-Wl,--build-id=none",)])
def test_lines_are_right_through_inlining_dlclose_and_fork(tmp_path, flags):
    trace = record(tmp_path / "t", calling(*flags), 2, *[plugin(40), plugin(50)] * 2)
    assert_lines_are_right(trace)
    assert trace.sites["function"].tolist() == ["main", "inlined", "work", "work", "main"]
    assert trace.sites["calls"].tolist() == [2, 2, 2, 2, 1]
    assert trace.sites["file"][0] == str(CALLING)


@pytest.mark.parametrize("flags", [(), ("-Wl,--build-id=none",)])
def test_a_rebuilt_library_gives_no_line_rather_than_a_wrong_one(tmp_path, flags):
    library = shutil.copy(plugin(40, *flags), tmp_path)
    assert record(tmp_path / "t", calling(), 0, library).sites["line"][0] == 40
    shutil.copy(plugin(41, *flags), tmp_path)
    site = urtrace.open(tmp_path / "t").sites.iloc[0]
    assert site[["function", "file", "line"]].isna().all()
    assert site["place"] == f"plugin.so+{site['offset']:#x}"


def test_the_flight_recorder_keeps_its_sites(tmp_path):
    trace = record(tmp_path / "t", calling(), 100_000, URTRACE_LAST="1M")
    assert 0 < len(trace.calls) < 100_000
    # The oldest call that is left may have lost the mark before it.
    assert trace.calls["site"][1:].notna().all()
    assert sorted(trace.sites["line"]) == [11, 15]


def test_small_batches_give_the_same_sites(tmp_path):
    trace, sites = record(tmp_path / "t", calling(), 10_000), Sites()
    ids = [sites.of(batch) for batch in batches(trace.path, size=999, handles=False)]
    assert len(ids) > 2
    assert np.concatenate(ids).tolist() == [0, 1] * 10_000
    assert_lines_are_right(trace)


def test_a_callback_has_its_own_sites(tmp_path):
    source = """#include <CL/cl.h>
    static void gone(cl_mem memory, void *context) { clRetainContext(context); }
    int main(void) {
      cl_context context = clCreateContextFromType(0, CL_DEVICE_TYPE_ALL, 0, 0, 0);
      cl_mem memory = clCreateBuffer(context, 0, 4, 0, 0);
      clSetMemObjectDestructorCallback(memory, gone, context);
      clReleaseMemObject(memory);
    }"""
    trace = record(tmp_path / "t", compile_c(source, *runtimes.pocl().flags))
    assert trace.sites["line"][trace.calls["site"]].tolist() == [4, 5, 6, 7, 7, 2]


def test_the_log_shows_sites_as_text(tmp_path):
    program = shutil.copy(calling("-s"), tmp_path / "a\x1b[31m")
    record(tmp_path / "t", program, 1, plugin(40))
    lines = support.urtrace("log", tmp_path / "t").stdout.splitlines()
    assert "\x1b" not in lines[0]
    assert "[31m+0x" in lines[0]
    assert lines[2].endswith("  at source.c:40")
    as_json = support.urtrace("log", "--json", tmp_path / "t").stdout.splitlines()
    assert json.loads(as_json[2])["site"] == "source.c:40"


def test_a_damaged_site_file_costs_only_sites(tmp_path):
    record(tmp_path / "t", calling(), 1)
    (file,) = (tmp_path / "t/sites").iterdir()
    whole, random = file.read_bytes(), np.random.default_rng(1)
    file.write_bytes(whole[:-1])
    assert urtrace.open(tmp_path / "t").calls["site"].isna().tolist() == [False, True]
    for _ in range(20):
        damaged = np.frombuffer(whole, np.uint8).copy()
        damaged[random.integers(len(whole), size=4)] = random.integers(256, size=4)
        file.write_bytes(damaged)
        assert urtrace.open(tmp_path / "t").sites["calls"].sum() <= 2


def test_without_the_option_there_are_no_sites(tmp_path):
    trace = record(tmp_path / "t", calling(), 1, URTRACE_STACKS=0)
    assert trace.sites.empty
    assert "site" not in trace.calls
