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
from tests.support import urtrace as command
from urtrace.analysis import parts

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


def test_tables_are_the_same(job, client):
    trace = urtrace.open(job)
    for method in trace.by_function, trace.ranks:
        pd.testing.assert_frame_equal(method(client), method())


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


def test_the_summary_outlives_a_killed_worker(job, client, tmp_path):
    marker = tmp_path / "killed"

    class DiesOnce(WorkerPlugin):
        """As it finishes a part, so the result and what it had queued are lost."""

        def transition(self, key, start, finish, **_):
            if (start, finish) == ("executing", "memory"):
                try:
                    marker.symlink_to(str(os.getpid()))
                except FileExistsError:
                    return
                os.kill(os.getpid(), signal.SIGKILL)

    before = set(client.run(os.getpid).values())
    client.register_plugin(DiesOnce())
    found = command("summary", job, "--json", "--scheduler", client.scheduler.address)
    assert int(os.readlink(marker)) in before
    assert found.stdout == command("summary", job, "--json").stdout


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
