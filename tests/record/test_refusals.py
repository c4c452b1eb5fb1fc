"""Bad input gets one line, and nothing is touched."""

import os

import pytest

from tests.record.programs import assert_refused
from tests.support import run, urtrace


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("subcommand", ["run", "env"])
@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--api", "ur,cuda"], "'cuda' is not one of"),
        (["--filter", "cl("], "Unmatched"),
        (["--filter", r"cl\d"], "write [0-9]"),
        (["--filter", "(?i)cl.*"], "no (?...)"),
        (["--last", "lots"], "not a size"),
        (["--last", "-5M"], "--last"),
        (["--last", "nan"], "not a size"),
        (["--max-size", "1023K"], "at least 1M"),
        (["--max-size", "9" * 30], "too large"),
        (["--nonsense"], "--nonsense"),
        (["-o", "/proc/nowhere"], "cannot write a trace to /proc/nowhere"),
        (["-o", "file"], "file is not a directory"),
        (["-o", "file/below"], "cannot write a trace to file/below"),
        (["-o", "."], "not empty and is not a trace"),
        (["-o", "file/\x1b[2J\n"], r"file/\x1b[2J\n"),
    ],
)
def test_bad_options(tmp_path, subcommand, options, words):
    (tmp_path / "file").write_text("mine")
    before = contents(tmp_path)
    command = ["--", "touch", "ran"] if subcommand == "run" else []
    assert_refused(urtrace(subcommand, *options, *command, cwd=tmp_path, check=False), words)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("command", "words", "status"),
    [
        ([], "no command", 2),
        (["no-such-program"], "no-such-program: command not found", 127),
        ([""], "command not found", 127),
        (["./missing"], "command not found", 127),
        (["/etc/passwd"], "Permission denied", 126),
        (["/etc"], "Permission denied", 126),
    ],
)
def test_a_command_that_cannot_run(tmp_path, command, words, status):
    assert_refused(urtrace("run", "--", *command, cwd=tmp_path, check=False), words, status)
    assert not contents(tmp_path)


@pytest.mark.parametrize(
    ("content", "words", "status"),
    [(b"#!/no/such/shell\n", "interpreter", 127), (b"\x7fELF\0\0\0", "Exec format error", 126)],
)
def test_a_failed_start_leaves_no_trace(tmp_path, content, words, status):
    (tmp_path / "program").write_bytes(content)
    (tmp_path / "program").chmod(0o700)
    assert_refused(urtrace("run", "./program", cwd=tmp_path, check=False), words, status)
    assert [path.name for path in tmp_path.iterdir()] == ["program"]


@pytest.mark.parametrize("way", ["run", "env"])
def test_another_runs_trace(tmp_path, way):
    run(["true"], tmp_path)
    before = contents(tmp_path)
    assert_refused(run(["echo", "ran"], tmp_path, way=way, check=False), "another run's trace")
    assert contents(tmp_path) == before


@pytest.mark.parametrize("subcommand", ["pause", "resume"])
def test_only_a_trace_can_be_paused(tmp_path, subcommand):
    (tmp_path / "paused").write_text("mine")
    assert_refused(urtrace(subcommand, tmp_path, check=False), "is not a trace")
    (tmp_path / "urtrace.json").write_text('{"format": 2}')
    assert_refused(urtrace(subcommand, tmp_path, check=False), "format 2")
    assert (tmp_path / "paused").read_text() == "mine"


@pytest.mark.parametrize("make", [os.mkfifo, lambda path: path.write_text("[" * 100_000)])
def test_a_manifest_that_cannot_be_read_is_no_trace_to_pause(tmp_path, make):
    make(tmp_path / "urtrace.json")
    assert_refused(urtrace("pause", tmp_path, check=False, timeout=60), "is not a trace")
