import sys
from pathlib import Path

import pytest

import urtrace
from tests.scale.jobs import generate
from tests.support import compile_c, run, runtimes

HERE = Path(__file__).parent
ANALYSES = (
    *("findings", "by_function", "overhead", "by_kernel", "launch_latency", "transfers"),
    *("utilisation", "queue_depth", "memory", "peak_memory", "references", "pointers"),
    "launch_arguments",
)


def record(path, *arguments, **env):
    pocl = runtimes.pocl()
    program = compile_c(HERE / "work.c", *pocl.flags)
    run([program, *arguments], path, env=pocl.env | env, check=False)
    return path


@pytest.fixture(scope="session")
def long(tmp_path_factory):
    """One process, with several chunks."""
    return record(tmp_path_factory.mktemp("long") / "t", 6000, URTRACE_MOCK=1, URTRACE_STACKS=1)


@pytest.fixture(scope="session")
def killed(tmp_path_factory):
    """It dies inside a call, so its last chunk is live."""
    return record(tmp_path_factory.mktemp("killed") / "t", 1400, "die")


@pytest.fixture(scope="session")
def job(killed, tmp_path_factory):
    """40 ranks on 5 hosts. Many calls start at the very same times."""
    return generate(
        killed, tmp_path_factory.mktemp("job") / "t", 40, shift_ns=lambda host: host % 3 * 1009
    )


@pytest.fixture(scope="session")
def dpnp(tmp_path_factory):
    path = tmp_path_factory.mktemp("dpnp") / "t"
    program = HERE.parents[1] / "benchmarks" / "workloads" / "heat.py"
    run([sys.executable, program, 20], path, env=runtimes.dpnp().env)
    return path


@pytest.fixture(scope="session")
def short(tmp_path_factory):
    return record(tmp_path_factory.mktemp("short") / "t", 30, "die", URTRACE_MOCK=1)


@pytest.fixture(scope="session")
def small_job(short, tmp_path_factory):
    """Its hosts have the same pids, and a host's ranks make their calls at the very same times."""
    return generate(short, tmp_path_factory.mktemp("small") / "t", 5, per_host=2)


@pytest.fixture(scope="session")
def layered_job(tmp_path_factory):
    folder = tmp_path_factory.mktemp("layered")
    program = HERE.parents[1] / "benchmarks" / "workloads" / "heat.py"
    run([sys.executable, program, 2], folder / "one", env=runtimes.dpnp().env)
    return generate(folder / "one", folder / "t", 3, per_host=1, shift_ns=lambda n: -3_000_017 * n)


@pytest.fixture(params=ANALYSES)
def analysis(request):
    return getattr(urtrace.Trace, request.param)
