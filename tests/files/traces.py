"""Traces for the exports, the report and the notebooks. Each is recorded once."""

import sys
from pathlib import Path

import pytest

from tests.support import compile_c, run, runtimes
from tests.support.hanging import kill_inside

ROOT = Path(__file__).parents[2]
STEPS = 20
HOSTILE = "</script><script>window.hacked=1</script><img/src=x/onerror=window.hacked=1>"
AWKWARD = ["=1+1", "+1", "-1", "@A1", "\t=1", "007", "1e5", "true", "Sept1", 'a,"b"\n\033[2J', "é"]


@pytest.fixture(scope="session")
def record(tmp_path_factory):
    source, include = Path(__file__).with_name("busy.c"), ROOT / "collectors/include"
    program = compile_c(source, "-g", f"-I{include}", *runtimes.pocl().flags)

    def record(steps, kernel="bump", *ranges, **env):
        trace = tmp_path_factory.mktemp("busy") / "trace"
        command, env = [program, steps, kernel, *ranges], runtimes.pocl().env | env
        if "BUSY_HANG" in env:
            kill_inside("clWaitForEvents", command, trace, env)
        else:
            run(command, trace, env=env)
        return trace

    return record


@pytest.fixture(scope="session")
def busy(record):
    return record(STEPS, "bump", *AWKWARD, URTRACE_STACKS=1, BUSY_SLEEP=1)


@pytest.fixture(scope="session")
def hostile(record):
    """Only the mock device builds a kernel of this name."""
    return record(STEPS, HOSTILE, HOSTILE, URTRACE_MOCK=1)


@pytest.fixture(scope="session")
def lossy(record):
    return record(2, BUSY_SPIN=100_000, URTRACE_MAX_SIZE="1M")


@pytest.fixture(scope="session")
def crashed(record):
    return record(2, BUSY_HANG=1)


@pytest.fixture(scope="session")
def empty(tmp_path_factory):
    run(["true"], trace := tmp_path_factory.mktemp("empty") / "trace")
    return trace


@pytest.fixture(scope="session")
def heat(tmp_path_factory):
    command = [sys.executable, ROOT / "benchmarks/workloads/heat.py", 5]
    env = runtimes.dpnp().env | {"URTRACE_STACKS": 1}
    run(command, trace := tmp_path_factory.mktemp("heat") / "trace", env=env)
    return trace
