import json

import pytest

from tests.analyses.work import MIB, record
from tests.findings import scenes
from tests.level_zero.programs import plain
from tests.support import run, runtimes, urtrace
from urtrace.analysis.comparison import Change, compare, regressions
from urtrace.read.source import Source

STEADY = ("--fail-over", "10%", "--fail-on", "count,memory")


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return record(tmp_path_factory.mktemp("old"))[0]


def test_two_runs_of_one_program_do_not_part(tmp_path, old):
    new, _ = record(tmp_path)
    assert set(old.handles["address"]) != set(new.handles["address"])
    text = urtrace("diff", old.path, tmp_path, *STEADY).stdout
    assert "The runs make the same calls" in text
    assert "Nothing grew past the limit." in text


@pytest.mark.parametrize(
    ("changed", "functions", "grown"),
    [
        ({"size": 2 * MIB}, ["clCreateBuffer"] * 2, ("memory", "buffer", "peak_bytes")),
        ({"value": 5}, ["clSetKernelArg"] * 2, None),
        (
            {"launches": 30},
            ["clSetUserEventStatus", "clSetKernelArgSVMPointer"],
            ("kernel", "spin", "launches"),
        ),
    ],
)
def test_a_change_is_found_where_it_first_shows(tmp_path, old, changed, functions, grown):
    new, _ = record(tmp_path, **changed)
    done = urtrace("diff", old.path, tmp_path, "--json", *STEADY, check=False)
    data = json.loads(done.stdout)
    assert [data["parting"][side]["function"] for side in ("old", "new")] == functions
    assert done.returncode == bool(grown) == bool(data["over"])
    assert not grown or grown in [(c["table"], c["name"], c["metric"]) for c in data["over"]]
    assert old.diff(new).attrs["parting"]["old"] == data["parting"]["old"]["id"]
    assert urtrace("diff", old.path, tmp_path).returncode == 0


def test_a_kernel_that_was_not_timed_has_no_time_to_compare(tmp_path, old):
    plain(tmp_path)
    rows = [line.split() for line in urtrace("diff", old.path, tmp_path).stdout.splitlines()]
    assert ["-", "-", "-", "0", "1", "new", "step"] in rows
    found = compare(old.source, Source(tmp_path)).changes
    assert [c.metric for c in found if c.name == "step"] == ["launches"]
    assert [c.metric for c in found if c.name == "spin"] == ["launches", "total_ns"]


def test_a_run_that_stops_early_parts_where_it_stops(tmp_path):
    whole, cut = (scenes.record(tmp_path / str(n), "hip", "reset", n) for n in (0, 1))
    parting = compare(whole.source, cut.source).parting
    assert (whole.calls["function"][parting.old], parting.new) == ("hipDeviceReset", None)
    assert "new: no more calls" in urtrace("diff", whole.path, cut.path).stdout


def test_threads_are_compared_one_by_one_at_any_batch_size(tmp_path):
    one, other = (scenes.record(tmp_path / name, "opencl", "threads") for name in "ab")
    assert compare(one.source, other.source, batch_size=1).parting is None


def test_what_counts_as_slower():
    def over(*times):
        changes = [Change("kernel", str(n), "total_ns", *pair) for n, pair in enumerate(times)]
        return [change.name for change in regressions(changes, 0.1, ["time"])]

    ms = 1_000_000
    assert over((100 * ms, 110 * ms)) == []
    assert over((100 * ms, 111 * ms)) == ["0", "(all)"]
    assert over((1000, 9000)) == []
    assert over((1000 * ms, 1000 * ms), (ms, 3 * ms)) == []
    assert over((1000 * ms, 1000 * ms), (0, 50 * ms)) == ["1"]
    assert over(*[(10 * ms, 15 * ms)] * 100) == ["(all)"]


def test_a_run_with_no_calls_does_not_pass_the_gate(tmp_path, old):
    run(["true"], tmp_path)
    done = urtrace("diff", old.path, tmp_path, *STEADY, check=False)
    assert done.returncode == 2
    assert done.stderr.endswith("it has no calls\n")


@pytest.mark.parametrize(
    "bad", ["--fail-over=nan", "--fail-over=-1%", "--fail-on=speed", "--fail-on=time"]
)
def test_bad_options_get_one_line(old, bad):
    done = urtrace("diff", old.path, old.path, bad, check=False)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)


def test_runs_do_not_part_over_which_thread_ran_a_callback(tmp_path):
    old, new = (
        scenes.record(tmp_path / f.__name__, "opencl", "freed_by_callback", False, **f().env)
        for f in (runtimes.pocl, runtimes.intel_opencl)
    )
    assert len(old.args("clSVMFree")) == len(new.args("clSVMFree")) == 1
    assert old.diff(new).attrs["parting"] is None
