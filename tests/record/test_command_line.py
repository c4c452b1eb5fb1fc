import os
import re
import signal
import sys
import tomllib
from pathlib import Path

import pytest

from tests.support import URTRACE, run, urtrace
from urtrace.cli import COMMANDS

ROOT = Path(__file__).resolve().parents[2]


def test_help_lists_every_subcommand_and_imports_nothing_heavy():
    done = run([sys.executable, "-Ximporttime", URTRACE, "--help"])
    assert all(f"\n  {name} " in done.stdout for name in COMMANDS)
    assert not re.search(r"\| +(numpy|pandas|pyarrow|rich)$", done.stderr, re.MULTILINE)


@pytest.mark.parametrize("words", [[], *([name] for name in COMMANDS)])
def test_every_option_is_in_the_manual(words):
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    options = set(re.findall(r"(?<=\s)--[a-z-]+", urtrace(*words, "--help").stdout))
    assert "--help" in options
    assert {o for o in options if o not in manual and o.replace("no-", "") not in manual} == set()


def test_a_misspelt_subcommand_gets_the_nearest():
    near, far = (urtrace(word, "t", check=False) for word in ("sumary", "no-such-program"))
    assert near.returncode == far.returncode == 127
    assert near.stderr.endswith("sumary: command not found; did you mean `urtrace summary`?\n")
    assert far.stderr.endswith("command not found\n")


def test_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert urtrace("--version").stdout == f"urtrace {version}\n"


@pytest.mark.parametrize("word", ["--help", "lib"])
def test_a_closed_pipe_is_quiet(word):
    read, write = os.pipe()
    os.close(read)
    done = urtrace(word, stdout=write, check=False)
    os.close(write)
    assert (done.returncode, done.stderr) == (-signal.SIGPIPE, "")


def test_a_full_disk_is_one_line():
    with open("/dev/full", "w") as full:
        done = urtrace("lib", stdout=full, check=False)
    assert (done.returncode, done.stderr) == (2, "urtrace: [Errno 28] No space left on device\n")
