"""A process that can no longer reach the trace still says so in it."""

import pytest

import urtrace
from tests.collector.programs import lost, on_stand_in
from tests.support import run


def confined(tmp_path, way, who):
    isolated = ["unshare", "--user", "--map-root-user", "--mount"]
    done = run([*isolated, on_stand_in("confined.c"), way, who, tmp_path], tmp_path / "t")
    assert done.stderr == ""
    return urtrace.open(tmp_path / "t")


@pytest.mark.parametrize("who", ["caller", "newcomer", "child"])
@pytest.mark.parametrize("way", ["chroot", "mount"])
def test_a_path_that_comes_to_lead_elsewhere(tmp_path, way, who):
    (cause,) = confined(tmp_path, way, who).losses["cause"]
    assert "elsewhere" in cause


@pytest.mark.parametrize(("who", "calls"), [("caller", 20_003), ("child", 20_001)])
def test_a_process_that_can_open_nothing(tmp_path, who, calls):
    trace = confined(tmp_path, "closed", who)
    assert len(trace.calls) + lost(trace) == calls
