import sys
from pathlib import Path

import pytest

from tests.scale.jobs import generate
from tests.support import compile_c, run, runtimes

HERE = Path(__file__).parent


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
