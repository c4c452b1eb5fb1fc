"""A damaged trace gives its intact calls unchanged, and counts the rest."""

import functools
import os
import shutil
import struct
import subprocess
import time
import zlib

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import urtrace
from tests.read.scenes import losses, read_everything, record
from tests.read.tampering import as_live, mutated
from urtrace import UrtraceError
from urtrace.read import chunks
from urtrace.read.losses import BAD_FILES, DAMAGED, MISSING, UNDESCRIBED
from urtrace.spec import codec, model

MARKERS = 14_000  # three chunks
EDITS = st.lists(
    st.tuples(st.floats(0, 1), st.binary(min_size=1, max_size=4)), min_size=1, max_size=40
)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return record(tmp_path_factory.mktemp("whole") / "t", "markers", MARKERS)[0]


@pytest.fixture(scope="module")
def varied(tmp_path_factory):
    return record(tmp_path_factory.mktemp("varied") / "t", "values")[0]


def copy_of(trace):
    """A new copy, and its one file of calls."""
    path = trace.path.with_name("copy")
    shutil.rmtree(path, ignore_errors=True)
    shutil.copytree(trace.path, path)
    [calls] = (path / "calls").iterdir()
    return path, calls


@functools.lru_cache(2)
def markers(trace):
    args = trace.args("clGetPlatformInfo")
    times = trace.calls.loc[args["id"], ["start_ns", "duration_ns"]]
    return set(zip(args["param_value_size"].tolist(), *times.to_numpy(int).T.tolist(), strict=True))


def check_accounted(path, whole):
    trace = urtrace.open(path)
    assert markers(trace) <= markers(whole)
    assert len(trace.calls) + trace.losses["count"].sum() == len(whole.calls)
    return trace


@settings(max_examples=25)
@given(st.floats(0, 1), st.integers(1, 3000), st.sampled_from(["flip", "zero", "remove", "insert"]))
def test_damage_costs_only_the_calls_near_it(whole, where, length, how):
    path, calls = copy_of(whole)
    data = calls.read_bytes()
    at = int(where * (len(data) - length))
    new = {"flip": bytes([data[at] ^ 4]) + data[at + 1 : at + length], "zero": bytes(length)}
    new |= {"remove": b"", "insert": (chunks.MAGIC * length)[:length] + data[at : at + length]}
    calls.write_bytes(data[:at] + new[how] + data[at + length :])
    trace = check_accounted(path, whole)
    assert len(trace.calls) >= MARKERS - chunks.MAX_RECORDS - 300


def test_a_bad_block_costs_only_its_own_calls(whole):
    path, calls = copy_of(whole)
    data = bytearray(calls.read_bytes())
    data[20_000] ^= 1
    calls.write_bytes(data)
    assert losses(check_accounted(path, whole)) == {DAMAGED: chunks.BLOCK // chunks.RECORD}


@settings(max_examples=15)
@given(st.floats(0, 1))
def test_a_truncated_file_keeps_its_start(whole, share):
    path, calls = copy_of(whole)
    os.truncate(calls, int(calls.stat().st_size * share))
    kept = sorted(number for number, *_ in markers(check_accounted(path, whole)))
    assert kept == list(range(len(kept)))
    assert len(kept) >= share * MARKERS - 2000


@pytest.mark.parametrize(
    ("folder", "cause"), [("calls", MISSING), ("processes", UNDESCRIBED), ("contents", UNDESCRIBED)]
)
def test_deleted_files_are_counted(whole, folder, cause):
    path, _ = copy_of(whole)
    shutil.rmtree(path / folder)
    assert losses(read_everything(path)) == {cause: len(whole.calls)}


def test_a_loss_makes_leaks_unknown(whole):
    path, calls = copy_of(whole)
    os.truncate(calls, calls.stat().st_size - 2000)
    assert urtrace.open(path).handles.query("kind == 'context'")["leaked"].isna().tolist() == [True]


def test_counters_of_processes_and_of_the_spare_file_add_up(whole):
    path, _ = copy_of(whole)
    for file in path / "spare", *(path / "processes").iterdir():
        with file.open("r+b") as counters:
            counters.seek(128 + 8)
            counters.write((21).to_bytes(8, "little"))
    assert losses(urtrace.open(path)) == {"calls dropped: disk full": 42}


@pytest.mark.parametrize("folder", ["calls/x.0.0", "live/x.0", "processes/x"])
@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, lambda path: os.symlink("/dev/zero", path)])
def test_special_files_are_not_read(whole, folder, make):
    path, _ = copy_of(whole)
    make(path / folder)
    trace = urtrace.open(path)
    assert len(trace.calls) == len(whole.calls)
    assert losses(trace) == {BAD_FILES: 1}


def test_a_huge_sparse_file_and_a_spec_bomb_are_cheap(whole):
    path, calls = copy_of(whole)
    os.truncate(calls, 1 << 40)
    assert losses(check_accounted(path, whole)) == {}
    for content in (path / "contents").iterdir():
        content.write_bytes(zlib.compress(b" " * (64 << 20), 1))
    assert losses(urtrace.open(path)) == {UNDESCRIBED: len(whole.calls)}


def test_a_live_chunk_stands_in_for_one_that_was_cut_short(varied):
    path, calls = copy_of(varied)
    as_live(calls)
    for size in calls.stat().st_size, 100:
        os.truncate(calls, size)
        assert urtrace.open(path).calls.equals(varied.calls)


@settings(max_examples=25)
@given(EDITS)
def test_any_bytes_decode_where_there_is_no_checksum(varied, edits):
    path, calls = copy_of(varied)
    as_live(calls, lambda data: mutated(data, edits))
    calls.unlink()
    records = sum(chunk.count for chunk in varied.source.chunks.values())
    assert len(read_everything(path).calls) <= records


@settings(max_examples=15)
@given(EDITS)
def test_any_process_file_opens(varied, edits):
    path, _ = copy_of(varied)
    [file] = (path / "processes").iterdir()
    file.write_bytes(mutated(file.read_bytes(), edits[:4]))
    trace = read_everything(path)
    assert len(trace.calls) + sum(losses(trace).values()) >= len(varied.calls)


def test_calls_that_share_a_long_value_cannot_multiply_it(varied):
    path, calls = copy_of(varied)
    names = varied.args("clCreateKernel")
    at = names["id"][2] * chunks.RECORD  # the call with the longest name
    as_live(calls, copies=(at, chunks.MAX_RECORDS))
    calls.unlink()
    names = urtrace.open(path).args("clCreateKernel")["kernel_name"]
    assert list(names) == [urtrace.Unreadable(0)] * chunks.MAX_RECORDS


def test_a_forged_spec_cannot_multiply_the_heap(whole):
    path, _ = copy_of(whole)
    [content] = (path / "contents").iterdir()
    spec = codec.decode(content.read_bytes())
    huge = (model.Parameter("all", model.Array(model.Int(1), 4000)),)
    functions = tuple(model.Function(f.name, huge, role=f.role) for f in spec.functions)
    content.write_bytes(codec.encode(msgspec.structs.replace(spec, functions=functions)))
    with pytest.raises(UrtraceError, match="forged"):
        urtrace.open(path).args("clGetPlatformInfo")


def test_more_values_at_one_time_than_can_be_addressed_are_refused(whole, monkeypatch):
    monkeypatch.setattr("urtrace.read.frame._MOST_BYTES", 1000)
    with pytest.raises(UrtraceError, match="over 2 GiB of values: read fewer processes"):
        urtrace.open(whole.path).args("clGetPlatformInfo")


def test_a_reused_pid_is_not_taken_for_the_process(whole):
    path, _ = copy_of(whole)
    [file] = (path / "processes").iterdir()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        for began, running in (time.monotonic_ns(), True), (1, False):
            header = struct.pack("<IIQqQ", other.pid, 1, began, 0, 0)
            file.write_bytes(b"urtproc1" + header + file.read_bytes()[40:])
            assert list(urtrace.open(path).processes["running"]) == [running]


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        (None, "is not a trace: it has no urtrace.json"),
        ("", "urtrace.json is damaged"),
        ("[" * 100_000, "urtrace.json is damaged"),
        ('{"format": "1"}', "urtrace.json is damaged"),
        ('{"format": 2}', "has trace format 2, and this urtrace reads 1"),
    ],
    ids=["none", "empty", "deep", "text", "newer"],
)
def test_what_is_not_a_trace_is_refused(tmp_path, manifest, message):
    if manifest is not None:
        (tmp_path / "urtrace.json").write_text(manifest)
    with pytest.raises(UrtraceError, match=message):
        urtrace.open(tmp_path)
    with pytest.raises(UrtraceError, match="does not exist"):
        urtrace.open(tmp_path / "absent")


def test_a_manifest_alone_is_an_empty_trace(tmp_path, whole):
    (tmp_path / "urtrace.json").write_text('{"format": 1}')
    trace = read_everything(tmp_path)
    assert trace.calls.dtypes.astype(str).equals(whole.calls.dtypes.astype(str))
    assert (trace.args("clGetPlatformInfo")["param_value_size"] == 77).sum() == 0
    assert losses(trace) == {}
