"""Jobs: a real MPI, and generated ranks on several hosts."""

import json
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

import urtrace
from tests.read.tampering import mutated
from tests.scale.jobs import generate
from tests.support import URTRACE, compile_c, run, runtimes
from tests.support import urtrace as command
from urtrace.analysis import parts
from urtrace.export.summary import summary_json
from urtrace.read.source import Source
from urtrace.record import clock

MPIRUN = (
    "mpirun --allow-run-as-root --host localhost:4 -n 4 --bind-to none"
    " --mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo"
)


@pytest.fixture(scope="module")
def mpi(tmp_path_factory):
    folder, pocl = tmp_path_factory.mktemp("mpi"), runtimes.pocl()
    (folder / "slow.toml").write_text("[device]\nkernel_ns = 50000000\n")
    source = Path(__file__).with_name("work.c")
    program = compile_c(source, "-DWITH_MPI", *pocl.flags, compiler="mpicc")
    traced = [URTRACE, "run", "-o", folder / "t", "--mock-as", folder / "slow.toml", program, 4]
    done = run([*MPIRUN.split(), *traced], env=pocl.env, stdin=subprocess.DEVNULL)
    return folder / "t", done.stderr


def test_mpirun_gives_one_summary_that_names_the_straggler(mpi):
    _, summary = mpi
    assert summary.count("4 ranks on 1 host") == 1
    first = summary.partition("Stragglers:\n")[2].splitlines()
    assert any(line.split()[:1] == ["2"] and "device time" in line for line in first[1:])


def test_the_load_is_what_each_rank_did(mpi):
    trace = urtrace.open(mpi[0])
    ranks = trace.ranks()
    assert list(ranks["calls"]) == list(trace.calls.groupby("rank").size())
    assert list(ranks["device_ns"] / 50e6) == pytest.approx([4, 4, 20, 4], rel=0.02)
    assert list(ranks["straggler"] == "device_ns") == [False, False, True, False]
    outermost = trace.calls.query("depth == 0")
    assert list(ranks["call_ns"]) == list(outermost.groupby("rank")["duration_ns"].sum())
    device = trace.imbalance().set_index("measure").loc["device_ns"]
    assert (device["most_rank"], device["imbalance"]) == (2, pytest.approx(1.5, rel=0.02))


def test_nothing_passes_a_barrier_early(mpi):
    calls = urtrace.open(mpi[0]).calls
    before = calls.query("function == 'clReleaseKernel'")["start_ns"]
    after = calls.query("function == 'clFinish'")["start_ns"]
    assert len(before) == len(after) == 4
    assert before.max() < after.min()


def test_the_clock_error_is_the_kernels(mpi):
    source = """#include <stdio.h>\n#include <sys/timex.h>
        int main(void) { struct timex t = {0}; int s = adjtimex(&t);
          printf("%d %zu %zu", s >= 0 && s != TIME_ERROR, sizeof t,
                 __builtin_offsetof(struct timex, maxerror)); }"""
    synchronised, size, offset = map(int, run([compile_c(source)]).stdout.split())
    assert (len(bytes(clock._Timex())), clock._Timex.maxerror.offset) == (size, offset)
    assert {p.clock_error_ns is not None for p in Source(mpi[0]).processes} == {bool(synchronised)}


def test_a_given_clock_error_is_recorded(tmp_path):
    env = runtimes.pocl().env | {"PMI_RANK": 0, "PMI_SIZE": 2, clock.VARIABLE: 7}
    run(["clinfo", "-l"], tmp_path, env=env)
    assert [process.clock_error_ns for process in Source(tmp_path).processes] == [7000]


def test_every_row_has_its_rank_and_host(job, killed, tmp_path):
    trace = urtrace.open(job).select(rank=[7, 8])
    command("pack", job, "--rank", "7,8", "-o", two := tmp_path / "two")
    command("export", two, "--to", "parquet", "-o", tmp_path / "p")
    frames = [trace.calls, trace.commands, trace.handles, trace.memory(), trace.utilisation()]
    frames += [
        pq.read_table(tmp_path / "p" / f"{n}.parquet").to_pandas() for n in ("calls", "handles")
    ]
    for frame in frames:
        found = set(frame[["process", "rank", "host"]].itertuples(index=False, name=None))
        assert found == {(0, 7, "node0"), (1, 8, "node1")}
    lines = map(json.loads, command("log", two, "--json").stdout.splitlines())
    assert {(x["rank"], x["host"]) for x in lines if "id" in x} == {(7, "node0"), (8, "node1")}
    assert "rank" not in urtrace.open(killed).calls


@pytest.mark.parametrize(
    ("errors", "said"),
    [([300, 1200, 500], "within 1.7ms"), ([300, None, 500], "1 of 3 gave no bound")],
)
def test_clocks_state_their_uncertainty(killed, tmp_path, errors, said):
    job = generate(killed, tmp_path / "t", 3, per_host=1, error_us=errors.__getitem__)
    summary = command("summary", job).stdout
    assert said in summary
    assert "No rank straggles." in summary


def test_hosts_are_on_one_axis(killed, tmp_path):
    job = generate(killed, tmp_path / "t", 2, per_host=1, shift_ns=lambda host: -5000 * host)
    calls = urtrace.open(job).calls
    assert calls["start_ns"].is_monotonic_increasing
    first, second = (calls.query("rank == @rank")["start_ns"].to_numpy() for rank in (0, 1))
    assert set(first - second) == {5000}


@pytest.mark.parametrize("damaged", [False, True])
def test_parts_add_up_to_the_whole(job, tmp_path, monkeypatch, damaged):
    if damaged:
        job = shutil.copytree(job, tmp_path / "t")
        [calls] = job.glob("calls/node4-00039.0.0")
        calls.write_bytes(mutated(calls.read_bytes(), [(0.1, b"\xff" * 9)]))
    assert len(parts.parts_of(Source(job))) == 3
    in_parts = json.loads(summary_json(Source(job)))
    monkeypatch.setattr(parts, "PROCESSES", 99)
    whole = json.loads(summary_json(Source(job)))
    assert ("calls damaged" in whole["losses"]) == damaged
    assert len(whole["running"]) == 80
    for name in ("running", "calls", "functions", "errors", "losses", "clocks"):
        assert in_parts[name] == whole[name], name
    # The fit of a device's clock depends a little on where batches end.
    for name in ("kernels", "transfers", "devices", "ranks"):
        ours, theirs = (pd.DataFrame(summary[name]) for summary in (in_parts, whole))
        if "device" in ours:
            ours, theirs = (t.set_index("device").sort_index() for t in (ours, theirs))
        pd.testing.assert_frame_equal(ours, theirs, check_exact=False, rtol=0.05, atol=2000)
