import sys
from pathlib import Path

import pytest

import urtrace
from tests.support import compile_c, run, runtimes
from tests.viewer import browsing

HERE = Path(__file__).parent
ROOT = HERE.parents[1]


@pytest.fixture(scope="session")
def program():
    flags = f"-I{ROOT}/collectors/include", "-g", "-pthread", *runtimes.pocl().flags
    return compile_c(HERE / "scenario.c", *flags)


@pytest.fixture(scope="session")
def scenario(program, tmp_path_factory):
    path = tmp_path_factory.mktemp("viewer") / "<i>scenario"
    run([program, 60], path, env=runtimes.pocl().env | {"URTRACE_STACKS": 1})
    return urtrace.open(path)


@pytest.fixture(scope="session")
def heat(tmp_path_factory):
    path = tmp_path_factory.mktemp("viewer") / "heat"
    run([sys.executable, ROOT / "benchmarks/workloads/heat.py", 10], path, env=runtimes.dpnp().env)
    return urtrace.open(path)


@pytest.fixture(scope="module")
def browser():
    with browsing.chromium() as started:
        yield started


@pytest.fixture(scope="module")
def url(scenario):
    with browsing.viewer(scenario.path, "--no-browser") as process:
        yield process.url


@pytest.fixture
def tab(browser):
    opened = browsing.Tab(browser)
    yield opened
    trouble = list(opened.trouble)
    opened.page.close()
    assert trouble == []
