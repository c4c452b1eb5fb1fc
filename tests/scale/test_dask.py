"""A real scheduler and worker processes give what the embedded default gives."""

import os
import shutil
import signal
import socket
import sys

import pandas as pd
import pytest
from distributed import Client, LocalCluster, WorkerPlugin

import urtrace
from tests.export.receivers import exported
from tests.scale.jobs import generate
from tests.support import urtrace as command
from urtrace.analysis import parts
from urtrace.export.files.export import export
from urtrace.export.files.selection import Selected, Selection
from urtrace.read.source import Source

LOOPBACK = "127.0.0.1"


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            protocol="tcp",
            host=LOOPBACK,
            dashboard_address=f"{LOOPBACK}:0",
            worker_dashboard_address=f"{LOOPBACK}:0",
            scheduler_kwargs={"dashboard": False},
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr(parts, "PROCESSES", 2)


def test_ranks_are_the_same(job, client):
    trace = urtrace.open(job)
    pd.testing.assert_frame_equal(trace.ranks(client), trace.ranks())


def test_analyses_are_the_same(layered_job, client, small_parts, analysis):
    trace = urtrace.open(layered_job)
    pd.testing.assert_frame_equal(analysis(trace, client), analysis(trace))


def test_a_diff_is_the_same(small_job, short, client, small_parts):
    old, new = urtrace.open(small_job), urtrace.open(short)
    there, here = old.diff(new, client), old.diff(new)
    pd.testing.assert_frame_equal(there, here)
    assert there.attrs == here.attrs != {"parting": None}


@pytest.mark.parametrize("form", ["perfetto", "chrome", "parquet", "csv"])
def test_exports_have_the_same_bytes(small_job, client, small_parts, tmp_path, form):
    written = []
    for scheduler in client, None:
        (folder := tmp_path / str(len(written))).mkdir()
        selected = Selected(Source(small_job), Selection(), scheduler=scheduler)
        export(selected, form, str(folder / "out"))
        files = {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
        written.append((files, selected.calls, selected.commands))
    assert written[0] == written[1]
    assert selected.calls == len(urtrace.open(small_job).calls)


def test_otlp_is_the_same(small_job, client):
    there, here = (
        exported(small_job, *more) for more in (["--scheduler", client.scheduler.address], [])
    )
    assert sorted(map(str, there.spans)) == sorted(map(str, here.spans)) != []
    assert [log.body for log in there.logs] == [log.body for log in here.logs] != []


def test_any_analysis_runs_on_each_rank(job, client, tmp_path):
    command("pack", job, "--rank", "0,9,39", "-o", tmp_path / "t.urt")
    trace = urtrace.open(tmp_path / "t.urt")
    found = trace.per_rank(lambda t: t.by_kernel().assign(worker=os.getpid()), client)
    assert found[["rank", "launches"]].to_numpy().tolist() == [[0, 1400], [9, 1400], [39, 1400]]
    assert os.getpid() not in set(found.pop("worker"))
    pd.testing.assert_frame_equal(found, trace.per_rank(urtrace.Trace.by_kernel))


def test_a_worker_that_cannot_see_the_trace_says_so(killed, client, tmp_path):
    trace = urtrace.open(shutil.copytree(killed, tmp_path / "t"))
    shutil.rmtree(trace.path)
    with pytest.raises(urtrace.UrtraceError, match=r"the worker on .* cannot read"):
        trace.by_function(client)


@pytest.mark.parametrize("words", ["summary --json", "check --json", "export --to perfetto -o -"])
def test_a_command_outlives_a_killed_worker(short, client, tmp_path, words):
    job, marker = generate(short, tmp_path / "t", 40), tmp_path / "killed"

    class DiesOnce(WorkerPlugin):
        """As it finishes a part, so the result and what it had queued are lost."""

        def transition(self, key, start, finish, **_):
            if (start, finish) == ("executing", "memory"):
                try:
                    marker.symlink_to(str(os.getpid()))
                except FileExistsError:
                    return
                os.kill(os.getpid(), signal.SIGKILL)

    def output(*more):
        return command(*words.split(), job, *more, text=False, check=False).stdout

    client.wait_for_workers(2)  # the one that the last test killed starts again
    client.register_plugin(DiesOnce(), name="dies")
    there = output("--scheduler", client.scheduler.address)
    assert int(os.readlink(marker)) != os.getpid()
    assert there == output()
    assert len(there) > 1000


def test_no_scheduler_is_one_line(killed, monkeypatch):
    monkeypatch.setattr(parts, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind((LOOPBACK, 0))
        address = "tcp://{}:{}".format(*deaf.getsockname())
        with pytest.raises(urtrace.UrtraceError, match="cannot reach a Dask scheduler"):
            urtrace.open(killed).ranks(address)
        monkeypatch.setitem(sys.modules, "distributed", None)
        with pytest.raises(urtrace.UrtraceError, match=r"pip install 'urtrace\[dask\]'"):
            urtrace.open(killed).ranks(address)
