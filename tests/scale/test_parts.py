"""Reading some of a trace, and refusing to read too much."""

import pandas as pd
import pytest

import urtrace
from tests.scale.jobs import generate
from tests.support import compile_c, run, runtimes
from tests.support import urtrace as command
from urtrace.analysis import room
from urtrace.analysis.batch import batches
from urtrace.export.files.export import export
from urtrace.export.files.selection import Selected, Selection
from urtrace.read import chunks


@pytest.fixture
def loaded(monkeypatch):
    keys, real = set(), chunks.load
    monkeypatch.setattr(chunks, "load", lambda chunk: keys.add(chunk.key) or real(chunk))
    return keys


def assert_same(found, expected):
    names = found.select_dtypes("category").columns
    as_text = dict.fromkeys(names, object)
    expected = expected[found.columns].reset_index(drop=True)
    pd.testing.assert_frame_equal(found.astype(as_text), expected.astype(as_text))


def test_a_window_opens_only_its_chunks(long, loaded):
    trace = urtrace.open(long)
    start, end = trace.calls["start_ns"][[15_000, 15_100]]
    loaded.clear()
    assert_same(trace.calls_between(start, end), trace.calls[15_000:15_100])
    assert len(loaded) <= 3 < len(trace.source.chunks)


@pytest.mark.parametrize("name", ["dpnp", "job"])
def test_a_window_has_the_ids_of_the_whole(name, request):
    trace = urtrace.open(request.getfixturevalue(name))
    calls = trace.calls
    nested = calls["start_ns"][calls["parent"].notna()]
    start, end = nested.iloc[len(nested) * 2 // 3], nested.iloc[-1] + 1
    expected = calls.query("@start <= start_ns < @end").copy()
    expected["parent"] = expected["parent"].where(expected["parent"] >= expected["id"].iloc[0])
    assert_same(trace.calls_between(start, end), expected)


def test_open_ends_and_functions(long):
    trace = urtrace.open(long)
    expected = trace.calls.query("function == 'clSetKernelArg'")
    assert_same(trace.calls_between(None, None, "clSetKernelArg"), expected)
    assert trace.calls_between(0, 1).empty
    with pytest.raises(urtrace.UrtraceError, match="did you mean"):
        trace.calls_between(None, None, "clSetKernelArgs")


@pytest.mark.parametrize("packed", [False, True])
def test_a_function_opens_only_its_chunks(long, loaded, tmp_path, packed):
    job = generate(long, tmp_path / "t", 2, per_host=1)
    if packed:
        command("pack", job, "-o", tmp_path / "t.urt")
    trace = urtrace.open(tmp_path / "t.urt" if packed else job)
    found = trace.calls_between(None, None, "clReleaseKernel")
    assert 2 <= len(loaded) <= 6 < len(trace.source.chunks) / 2
    assert_same(found, trace.calls.query("function == 'clReleaseKernel'"))


def test_a_function_has_its_parent_in_an_earlier_chunk(tmp_path, loaded):
    source = """
        #include <CL/cl.h>
        static void nested(cl_program program, void *data) {
          for (int i = 0; i < 20000; i++) clGetPlatformInfo(0, 0, 0, 0, 0);
          clFlush(0);
        }
        int main(void) {
          const char *text = "kernel void k(void) {}";
          cl_context context = clCreateContextFromType(0, CL_DEVICE_TYPE_ALL, 0, 0, 0);
          for (int i = 0; i < 20000; i++) clFinish(0);
          clBuildProgram(clCreateProgramWithSource(context, 1, &text, 0, 0), 0, 0, 0, nested, 0);
        }"""
    pocl = runtimes.pocl()
    run([compile_c(source, *pocl.flags)], tmp_path, env=pocl.env)
    trace = urtrace.open(tmp_path)
    found = trace.calls_between(None, None, "clFlush")
    assert len(loaded) < len(trace.source.chunks)
    assert found["id"][0] - found["parent"][0] > 20_000
    assert_same(found, trace.calls.query("function == 'clFlush'"))


@pytest.mark.parametrize("form", ["chrome", "csv"])
def test_an_export_stops_after_its_window(long, loaded, tmp_path, monkeypatch, form):
    trace = urtrace.open(long)
    start, end = trace.calls["start_ns"][[500, 900]] - trace.processes["start_ns"][0]

    def written(name):
        loaded.clear()
        selected = Selected(trace.source, Selection(int(start), int(end)), batch_size=1)
        export(selected, form, str(path := tmp_path / f"{name}.{form}"))
        return len(loaded), sorted(path.read_bytes().splitlines())

    few, found = written("stopped")
    real = Selected.parts
    monkeypatch.setattr(Selected, "parts", lambda self, **_: real(self, to_the_end=True))
    every, expected = written("whole")
    assert few < every == len(trace.source.chunks)
    assert found == expected
    assert len(found) > 400


def test_a_rank_is_read_alone(job, killed, loaded):
    found = urtrace.open(job).select(rank=17).calls
    assert {process for process, *_ in loaded} == {"node2-00017"}
    columns = ["id", "function", "duration_ns", "result", "parent"]
    assert_same(found[columns], urtrace.open(killed).calls)
    assert list(urtrace.open(job).select(host="node1", pid=[1000, 1003]).processes["rank"]) == [
        8,
        11,
    ]


def test_commands_take_a_rank(job):
    assert {
        line.split()[1] for line in command("log", job, "--rank", "3,9").stdout.splitlines()
    } == {
        "3@node0",
        "9@node1",
    }
    done = command("check", job, "--rank", "3,40", check=False)
    assert (done.returncode, done.stderr) == (2, "urtrace: no process here has the rank 40\n")


def test_many_lanes_do_not_make_batches_large(job):
    small, [whole] = (list(batches(job, size=n, handles=False)) for n in (1000, 1 << 20))
    assert max(len(batch.frame) for batch in small) <= 1 << 16 < len(whole.frame) / 4
    for name in ("start_ns", "process", "id", "parent"):
        joined = [value for batch in small for value in batch.calls[name].to_pylist()]
        assert joined == whole.calls[name].to_pylist(), name


def test_a_table_too_large_names_the_way_out(job, monkeypatch, loaded):
    monkeypatch.setattr(room, "free_bytes", lambda: 1 << 20)
    trace = urtrace.open(job)
    with pytest.raises(urtrace.UrtraceError, match=r"1.0 MiB is free: use trace.sql"):
        _ = trace.calls
    assert not loaded
    assert trace.sql("SELECT count(*) FROM calls").iloc[0, 0] > 200_000
    assert len(trace.select(rank=0).calls) > 5000


def test_a_table_that_grows_too_large_is_stopped(monkeypatch):
    monkeypatch.setattr(room, "free_bytes", lambda: 40 << 20)
    monkeypatch.setattr(room, "WORKING_SET", 0)
    kept = []
    with pytest.raises(urtrace.UrtraceError, match="the table needs"):
        kept.extend(room.watched(b"x" * (36 << 20) for _ in range(9)))
    assert len(kept) < 9
