import subprocess
import sys
from pathlib import Path

import pytest

import urtrace
from tests.export.receivers import wait_until
from tests.support import command_for, compile_c, run, runtimes
from urtrace.errors import UrtraceError

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def scenario():
    source, include = Path(__file__).with_name("scenario.c"), ROOT / "collectors/include"
    return compile_c(source, f"-I{include}", "-pthread", *runtimes.pocl().flags)


@pytest.fixture(scope="session")
def record(scenario, tmp_path_factory):
    def record(*arguments, **env):
        trace = tmp_path_factory.mktemp("recorded") / "trace"
        run([scenario, *arguments], trace, env=runtimes.pocl().env | env)
        return trace

    return record


@pytest.fixture(scope="session")
def computed(record):
    return record("compute")


@pytest.fixture(scope="session")
def spun(record):
    """Four threads of two processes, in ranges."""
    return record("spin", 10_000)


@pytest.fixture(scope="session")
def heat(tmp_path_factory):
    return record_heat(runtimes.dpnp(), tmp_path_factory.mktemp("heat") / "trace")[0]


def record_heat(runtime, trace):
    command = [sys.executable, ROOT / "benchmarks/workloads/heat.py", 5]
    done = run(command, trace, env=runtime.env | {"SYCL_UR_TRACE": "2"})
    return trace, done.stdout + done.stderr


@pytest.fixture
def hanging(scenario, tmp_path):
    """A trace and its process, which is inside clWaitForEvents until its stdin is closed."""
    trace = tmp_path / "trace"
    command, env = command_for([scenario, "hang"], trace, way="env", env=runtimes.pocl().env)

    def is_waiting():
        try:
            return "clWaitForEvents" in set(urtrace.open(trace).calls.function)
        except UrtraceError:
            return False

    with subprocess.Popen(command, env=env, stdin=subprocess.PIPE) as process:
        wait_until(is_waiting)
        yield trace, process
        process.kill()
