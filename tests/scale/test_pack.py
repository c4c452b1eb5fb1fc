"""A pack equals its directory, and nothing in it is trusted."""

import contextlib
import io
import os
import shutil
import zlib

import msgspec
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import urtrace
from tests.read.scenes import losses
from tests.read.tampering import mutated
from tests.support import urtrace as command
from urtrace import cli
from urtrace.export.pack import write_pack
from urtrace.export.summary import print_summary
from urtrace.read import pack, squeeze
from urtrace.read.chunks import Body
from urtrace.read.source import Source

TABLES = "calls commands handles translations losses processes ranges contents sites"


def packed(trace, path):
    with open(path, "wb") as file:
        write_pack(Source(trace), file)
    return path


def assert_equal(one, other):
    one, other = urtrace.open(one), urtrace.open(other)
    for name in TABLES.split():
        pd.testing.assert_frame_equal(getattr(one, name), getattr(other, name))
    for digest in one.contents["hash"]:
        assert one.content(digest) == other.content(digest)


def split(data):
    size, *_ = pack.TRAILER.unpack(data[-pack.TRAILER.size :])
    at = len(data) - pack.TRAILER.size - size
    return data[:at], msgspec.msgpack.decode(data[at : at + size])


def sealed(blocks, index):
    data = msgspec.msgpack.encode(index)
    return blocks + data + pack.TRAILER.pack(len(data), zlib.crc32(data), pack.MAGIC)


@pytest.fixture(scope="module")
def sound(killed, tmp_path_factory):
    return packed(killed, tmp_path_factory.mktemp("pack") / "t.urt").read_bytes()


@given(arrays("u4", st.tuples(st.integers(0, 9), st.just(4))), st.binary(), st.randoms())
def test_any_body_comes_back(records, heap, random):
    intact = np.array([random.random() < 0.8 for _ in records], bool)
    data = b"".join(squeeze.squeeze(Body(records, np.frombuffer(heap, np.uint8), intact)))
    body = squeeze.restore(np.frombuffer(data, np.uint8), len(records))
    assert (body.records.tolist(), body.heap.tobytes()) == (records.tolist(), heap)
    assert intact.all() if body.intact is None else body.intact.tolist() == intact.tolist()


@pytest.mark.parametrize("name", ["dpnp", "long", "killed"])
def test_tables_are_equal(name, request, tmp_path):
    trace = request.getfixturevalue(name)
    assert_equal(trace, packed(trace, tmp_path / "t.urt"))


def test_damage_is_kept_as_it_was_found(long, tmp_path):
    trace = shutil.copytree(long, tmp_path / "t")
    [calls] = trace.glob("calls/*.0.0")
    calls.write_bytes(
        mutated(calls.read_bytes(), [(0.02, b"\xff" * 9)])[: calls.stat().st_size // 2]
    )
    (trace / "processes" / os.fsdecode(b"junk\xff")).write_text("junk")
    assert len(losses(urtrace.open(trace))) == 3
    assert_equal(trace, once := packed(trace, tmp_path / "t.urt"))
    assert_equal(trace, packed(once, tmp_path / "again.urt"))


@pytest.mark.parametrize(
    "words",
    [
        "log TRACE",
        "log TRACE --json --follow",
        "summary TRACE --json",
        "check TRACE",
        "diff TRACE TRACE --json",
        "export TRACE --to csv -o -",
        "export TRACE --to chrome -o -",
    ],
)
def test_commands_print_the_same(dpnp, tmp_path, capfdbinary, words):
    outputs = []
    for trace in dpnp, packed(dpnp, tmp_path / "t"):
        arguments = [str(trace) if word == "TRACE" else word for word in words.split()]
        assert cli.main(arguments) == 0
        outputs.append(capfdbinary.readouterr().out)
    assert outputs[0] == outputs[1] != b""


def test_dump_and_report_open_it(dpnp, tmp_path):
    trace = packed(dpnp, tmp_path / "t.urt")
    assert cli.main(["dump", str(trace), "-o", str(tmp_path / "dump")]) == 0
    assert list((tmp_path / "dump").iterdir())
    assert cli.main(["report", str(trace), "-o", str(tmp_path / "page.html")]) == 0
    assert "urEnqueueKernelLaunch" in (tmp_path / "page.html").read_text()


def test_the_command_overwrites_nothing_and_can_take_one_rank(job, tmp_path):
    command("pack", job, "-o", path := tmp_path / "t.urt", "--rank", "9")
    before = path.read_bytes()
    done = command("pack", job, "-o", path, check=False)
    assert (done.returncode, path.read_bytes()) == (2, before)
    assert "already exists" in done.stderr
    (link := tmp_path / "link").symlink_to(path)
    pd.testing.assert_frame_equal(urtrace.open(link).calls, urtrace.open(job).select(rank=9).calls)


def test_a_damaged_block_loses_only_its_calls(killed, sound, tmp_path):
    blocks, index = split(sound)
    (path := tmp_path / "t.urt").write_bytes(sealed(blocks[:-9] + b"\x55" * 9, index))
    trace, lost = urtrace.open(path), index["chunks"][-1][7]
    assert losses(trace)["calls damaged"] == lost > 0
    assert len(trace.calls) == len(urtrace.open(killed).calls) - lost


@pytest.mark.parametrize("length", [8, 20, 5000, -30, -1])
def test_a_cut_pack_is_refused(sound, tmp_path, length):
    (path := tmp_path / "t.urt").write_bytes(sound[:length])
    with pytest.raises(urtrace.UrtraceError, match="cut off or damaged"):
        urtrace.open(path)


def test_a_newer_pack_is_refused(sound, tmp_path):
    (path := tmp_path / "t.urt").write_bytes(sound.replace(b"urtpack1", b"urtpack2"))
    with pytest.raises(urtrace.UrtraceError, match="upgrade urtrace"):
        urtrace.open(path)


@settings(max_examples=60)
@given(
    table=st.sampled_from(["files", "chunks"]),
    row=st.integers(0, 9),
    column=st.integers(0, 11),
    value=st.sampled_from([0, 1, -1, 6144, 1 << 30, 1 << 60, 2**64 - 1, "../x", "a\0b", None]),
)
def test_a_forged_index_is_read_or_refused(sound, tmp_path_factory, table, row, column, value):
    blocks, index = split(sound)
    entry = index[table][row % len(index[table])]
    entry[column % len(entry)] = value
    (path := tmp_path_factory.getbasetemp() / "forged.urt").write_bytes(sealed(blocks, index))
    with contextlib.suppress(urtrace.UrtraceError):
        print_summary(path, text := io.StringIO())
        assert "call" in text.getvalue()
