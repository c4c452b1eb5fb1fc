import fcntl
import json
import os
import resource
import signal

import pytest

from tests.support import urtrace
from urtrace.cli.export_files import FORMATS

WRITERS = [*(["export", "--to", form] for form in FORMATS), ["report"], ["notebook"]]


def refusal(*arguments, **options):
    done = urtrace(*arguments, check=False, **options)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1), done.stderr
    return done.stderr


def test_a_window_and_a_filter_on_the_command_line(busy):
    options = ["export", busy, "--to", "chrome", "-o", "-", "--filter", "clFinish"]
    done = urtrace(*options, "--start", "0.000001", "--end", "90000ms")
    about = json.loads(done.stdout)["otherData"]
    assert (about["window_start_ns"], about["window_end_ns"]) == (1000, 90 * 10**9)
    assert "20 calls, 0 commands" in done.stderr


def test_losses_are_said_too(lossy, tmp_path):
    done = urtrace("export", lossy, "--to", "perfetto", "-o", tmp_path / "t")
    assert "not in the trace: " in done.stderr


@pytest.mark.parametrize("writer", WRITERS, ids=lambda words: words[-1])
def test_nothing_is_overwritten(busy, tmp_path, writer):
    (tmp_path / "file").write_text("mine")
    for path in (tmp_path / "file", tmp_path):
        assert "already exists" in refusal(*writer, busy, "-o", path)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("file", "mine")]


@pytest.mark.parametrize("form", ["chrome", "csv", "parquet"])
def test_a_failed_export_leaves_nothing(busy, tmp_path, form):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    arguments = "export", busy, "--to", form, "-o", tmp_path / "out"
    assert "too large" in refusal(*arguments, preexec_fn=limit)
    assert not list(tmp_path.iterdir())


def test_a_terminated_export_leaves_nothing(busy, tmp_path):
    def terminate_at_the_first_write():
        fcntl.fcntl(folder, fcntl.F_SETSIG, signal.SIGTERM)
        fcntl.fcntl(folder, fcntl.F_NOTIFY, fcntl.DN_MODIFY)

    arguments = "export", busy, "--to", "chrome", "-o", tmp_path / "out"
    folder = os.open(tmp_path, os.O_RDONLY)
    done = urtrace(
        *arguments, check=False, preexec_fn=terminate_at_the_first_write, pass_fds=[folder]
    )
    os.close(folder)
    assert done.returncode == 128 + signal.SIGTERM
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--to csv", "needs -o"),
        ("--to csv -o x --start soon", "'soon' is not a time"),
        ("--to csv -o x --start 2 --end 1s", "--end is before --start"),
        ("--to csv -o x --filter (", "no regular expression"),
        ("--to csv -o x --filter a{99999999999}", "no regular expression"),
        ("--to chrome -o x --table calls", "--table is for"),
        ("--to chrome -o no/such/x", "cannot create"),
        ("--to otlp -o x", "--output is for files"),
    ],
)
def test_bad_options_get_one_line(busy, tmp_path, options, cause):
    assert cause in refusal("export", busy, *options.split(), cwd=tmp_path)
    assert not list(tmp_path.iterdir())
