"""When the trace cannot be written, the program runs on and every missing call is counted."""

import json
import resource
import shutil
import time

import pytest

import urtrace
from tests import support
from tests.collector import counting
from tests.collector.programs import lost, markers, on_stand_in
from tests.support import run

MIB = 2**20
CALLS = 300_000  # about 13 MB


def size_of(folder):
    return sum(path.stat().st_size for path in folder.iterdir())


def accounted_for(path, calls):
    trace = urtrace.open(path)
    assert len(trace.calls) + lost(trace) == calls
    return len(trace.calls), " ".join(trace.losses["cause"])


def on_small_disk(tmp_path, script):
    """Run `script` with $0 on a disk of 8 MiB, and bring back the trace $0/t."""
    (disk := tmp_path / "disk").mkdir()
    (tmp_path / "counters").write_bytes(bytes(64))
    traced = f'{support.URTRACE} run --no-summary -o "$0/t" -- '
    program = f"{on_stand_in('counting.c')} {tmp_path}/counters 1 {CALLS}"
    steps = script.format(traced=traced, program=program)
    whole = f'mount -t tmpfs -o size=8m none "$0" && {steps} && cp -r "$0/t" {tmp_path}'
    return run(["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", whole, disk])


def test_recording_stops_before_the_disk_is_full(tmp_path):
    on_small_disk(tmp_path, '{traced} {program} && head -c 300K /dev/zero > "$0/own"')
    kept, causes = accounted_for(tmp_path / "t", CALLS)
    assert kept > CALLS // 3
    assert "disk" in causes
    for command in ("log", "summary"):
        shown = support.urtrace(command, tmp_path / "t")
        assert causes in shown.stdout + shown.stderr
    assert causes in json.dumps(
        json.loads(support.urtrace("summary", "--json", tmp_path / "t").stdout)
    )


def test_a_disk_that_is_full_from_the_start(tmp_path):
    on_small_disk(tmp_path, """{traced} sh -c 'cat /dev/zero > "$0/own"; {program}' "$0" """)
    kept, causes = accounted_for(tmp_path / "t", CALLS)
    assert kept == 0
    assert "disk" in causes


@pytest.mark.parametrize(("limit", "kept"), [(MIB, CALLS), (100_000, 0), (300, 0)])
def test_a_file_size_limit_does_not_kill_the_program(tmp_path, limit, kept):
    program, _ = counting.start(tmp_path, 1, CALLS, wrapper=["prlimit", f"--fsize={limit}"])
    assert program.wait() == 0
    assert accounted_for(tmp_path / "t", CALLS)[0] == kept


def test_recording_goes_on_once_descriptors_are_free_again(tmp_path):
    with counting.on_cue(tmp_path) as call:
        call(10)
        pid = int(urtrace.open(tmp_path / "t").processes["pid"][0])
        usual = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.prlimit(pid, resource.RLIMIT_NOFILE, (0, usual[1]))
        call(20_000)
        dropped = lost(urtrace.open(tmp_path / "t"))
        resource.prlimit(pid, resource.RLIMIT_NOFILE, usual)
        time.sleep(0.15)  # the collector tries again every 0.1 s
        call(20_000)
    assert dropped > 0
    assert accounted_for(tmp_path / "t", 40_010)[0] == 40_010 - dropped


@pytest.mark.parametrize("deleted", ["t", "t/calls", "t/live", "t/processes", "t/contents"])
@pytest.mark.parametrize("later", [10, 20_000])
def test_a_deleted_directory(tmp_path, deleted, later):
    with counting.on_cue(tmp_path) as call:
        call(20_000)
        shutil.rmtree(tmp_path / deleted)
        call(later)
    kept, _ = accounted_for(tmp_path / "t", 20_000 + later)
    assert kept >= later
    assert (kept < 20_000 + later) == (deleted in ("t", "t/calls"))


def test_an_output_that_cannot_be_made_gets_one_line(tmp_path):
    (tmp_path / "file").touch()
    done = run([on_stand_in("awkward.c"), "nested"], tmp_path / "file/t", way="preload")
    assert done.stdout == "20000\n"
    (line,) = done.stderr.splitlines()
    assert str(tmp_path / "file/t") in line


@pytest.mark.parametrize(
    "setting", ["URTRACE_LAST=many", "URTRACE_MAX_SIZE=1K", "URTRACE_API=cuda", "URTRACE_FILTER=("]
)
def test_a_bad_setting_gets_one_line_and_the_program_runs(tmp_path, setting):
    name, value = setting.split("=")
    done = run(
        [on_stand_in("awkward.c"), "nested"], tmp_path / "t", way="preload", env={name: value}
    )
    assert done.stdout == "20000\n"
    (line,) = done.stderr.splitlines()
    assert name in line


@pytest.mark.parametrize(("processes", "threads"), [(1, 1), (1, 16), (24, 1)])
def test_max_size_holds_however_many_write_at_once(tmp_path, processes, threads):
    (tmp_path / "counters").write_bytes(bytes(64 * threads))
    program = f"{on_stand_in('counting.c')} {tmp_path}/counters {threads} {CALLS // threads}"
    script = f"for i in $(seq {processes}); do {program} & done; wait"
    run(["sh", "-c", script], tmp_path / "t", env={"URTRACE_MAX_SIZE": "8 MiB"})
    largest_chunk = 360 * 1024
    assert 8 * MIB - 2 * largest_chunk < size_of(tmp_path / "t/calls") <= 8 * MIB
    assert "size" in accounted_for(tmp_path / "t", processes * CALLS)[1]


def test_the_flight_recorder_keeps_the_newest_calls(tmp_path):
    with counting.on_cue(tmp_path, {"URTRACE_LAST": "2m"}) as call:
        for _ in range(30):
            call(CALLS // 30)
            assert size_of(tmp_path / "t/calls") <= 2 * MIB
        late = time.time_ns()
        call(20_000)
    assert size_of(tmp_path / "t/calls") > MIB
    accounted_for(tmp_path / "t", CALLS + 20_000)
    assert (urtrace.open(tmp_path / "t").calls["start_ns"] > late).sum() == 20_000


def test_the_flight_recorder_is_bounded_over_many_processes(tmp_path):
    script = f"for i in $(seq 12); do {on_stand_in('awkward.c')} nested; done"
    run(["sh", "-c", script], tmp_path / "t", env={"URTRACE_LAST": "2M"})
    assert size_of(tmp_path / "t/calls") <= 2 * MIB
    assert markers(urtrace.open(tmp_path / "t")) >= 20_000
    accounted_for(tmp_path / "t", 12 * 20_002)


@pytest.mark.parametrize("limit", ["unlimited", 0])
def test_files_that_are_not_the_traces_are_left_alone(tmp_path, limit):
    (tmp_path / "calls").mkdir()
    own = {tmp_path / "calls/mum-2024-01.wav": bytes(2 * MIB), tmp_path / "spare": bytes(300)}
    for path, content in own.items():
        path.write_bytes(content)
    command = ["prlimit", f"--fsize={limit}", on_stand_in("awkward.c"), "nested"]
    run(command, tmp_path, way="preload", env={"URTRACE_LAST": "1M"})
    assert {path: path.read_bytes() for path in own} == own


def test_a_trace_of_another_format_is_left_alone(tmp_path):
    (tmp_path / "urtrace.json").write_text('{"format": 2}')
    done = run([on_stand_in("awkward.c"), "nested"], tmp_path, way="preload")
    assert done.stdout == "20000\n"
    assert "another format" in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["urtrace.json"]
