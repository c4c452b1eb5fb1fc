"""The manual's examples run, on real programs, traces and receivers."""

import contextlib
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from tests.docs.pages import PAGES, ROOT, blocks, runs
from tests.export.receivers import NO_PROXY, attributes, http_sink, named, rotel, rotel_urls
from tests.scale.jobs import generate
from tests.support import URTRACE, compile_c, run, runtimes
from tests.support.running import environment_for

HERE = Path(__file__).parent
SCHEDULER = "tcp://scheduler:8786"
OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": 1,
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": 1,
    "OMPI_MCA_rmaps_base_oversubscribe": 1,
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_oob_tcp_if_include": "lo",
}


@pytest.fixture(scope="module")
def given(tmp_path_factory):
    """What examples take for granted: programs, and traces of them."""
    folder, env = tmp_path_factory.mktemp("given"), runtimes.dpnp().env | {"URTRACE_STACKS": 1}
    (folder / "app").symlink_to(compile_c(HERE / "app.c", *runtimes.pocl().flags))
    (folder / "app.py").symlink_to(ROOT / "tests/mock/clients/sycl.py")
    (folder / "heat.py").symlink_to(ROOT / "benchmarks/workloads/heat.py")
    (folder / "examples").symlink_to(ROOT / "examples")
    (folder / "include").symlink_to(runtimes.ur("2026.1").header.parent)
    both = f"./app && {shlex.quote(sys.executable)} heat.py 2"
    for name, command in {"t": both, "old": "./app", "new": "./app"}.items():
        run(["sh", "-c", command], folder / name, env=env, cwd=folder)
    shutil.copytree(folder / "t", folder / "trace")
    generate(folder / "old", folder / "job", 8)
    return folder


@pytest.fixture
def follow(given, tmp_path):
    """Follows a page in a copy of `given`, and gives what reached OpenTelemetry."""

    def follow(page):
        folder = shutil.copytree(given, tmp_path / "work", symlinks=True)
        code = "".join(block.code for block in blocks(page) if runs(block))
        env = runtimes.dpnp().env | NO_PROXY | OPEN_MPI
        env |= {
            "PATH": f"{Path(URTRACE).parent}:{environment_for()['PATH']}",
            "PYTHONPATH": ROOT,
            "BROWSER": f"{shlex.join([sys.executable, str(HERE / 'browser.py')])} %s",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1,  # so that it loads however urtrace was installed
            "PYTEST_PLUGINS": "urtrace.testing.plugin",
            "IPYTHONDIR": tmp_path,
            "XDG_DATA_HOME": tmp_path,
            "XDG_STATE_HOME": tmp_path,
        }
        stand_ins = {}
        with contextlib.ExitStack() as stack:
            sink = stack.enter_context(http_sink())
            if "otlp" in code:
                urls = stack.enter_context(rotel_urls())
                stack.enter_context(rotel(sink, urls))
                env["OTEL_EXPORTER_OTLP_ENDPOINT"] = urls["http/protobuf"]
                stand_ins["http://localhost:4318"] = urls["http/protobuf"]
                stand_ins["http://localhost:4317"] = urls["grpc"]
            if SCHEDULER in code:
                stand_ins[SCHEDULER] = stack.enter_context(dask_cluster()).scheduler_address
            command = [sys.executable, "-m", "tests.docs.following", page]
            done = run(
                [*command, *map("=".join, stand_ins.items())], env=env, cwd=folder, check=False
            )
        assert done.returncode == 0, f"{done.stdout[-3000:]}\n{done.stderr[-6000:]}"
        assert bool(sink.spans) == ("otlp" in code)
        return sink.spans

    return follow


def dask_cluster():
    from distributed import LocalCluster

    anywhere = "127.0.0.1:0"
    return LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address=anywhere,
        worker_dashboard_address=anywhere,
        scheduler_kwargs={"dashboard": False},
    )


WALKTHROUGH = ROOT / "docs/four-jobs.md"
WITH_EXAMPLES = [page for page in PAGES if any(map(runs, blocks(page))) and page != WALKTHROUGH]


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.stem)
def test_a_page_can_be_followed(follow, page):
    follow(page)


def test_the_four_jobs_end_with_kernels_under_the_services_requests(follow):
    spans = follow(WALKTHROUGH)
    requests, kernels = named(spans, "POST /square"), named(spans, "square")
    assert [span.parent_span_id for span in kernels] == [span.span_id for span in requests]
    sizes = [attributes(span)["urtrace.command.global_size"] for span in kernels]
    assert list(map(str, sizes)) == ["[10]", "[1000]", "[100000]"]
