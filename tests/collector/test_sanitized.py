"""The collector's own code is clean under AddressSanitizer and UndefinedBehaviorSanitizer."""

import shutil
import sys
from pathlib import Path

import pytest

import urtrace
from tests.collector.programs import HERE, lost, on_pocl, on_stand_in
from tests.support import compile_c, run, runtimes

ROOT = HERE.parents[1]
NATIVE = Path(urtrace.__file__).parent / "_native"


@pytest.fixture(scope="module")
def sanitized(tmp_path_factory):
    build = tmp_path_factory.mktemp("sanitized")
    options = (
        "-DURTRACE_SANITIZE=ON",
        "-DCMAKE_C_FLAGS=-O1",
        f"-DPython_EXECUTABLE={sys.executable}",
    )
    run(["cmake", "-S", ROOT, "-B", build, *options])
    run(["cmake", "--build", build, "--target", "urtrace-collector"])
    shutil.copytree(NATIVE / "plans", build / "plans", dirs_exist_ok=True)
    linked = (f"-L{build}", "-lurtrace-collector", f"-Wl,-rpath,{build}")
    reporter = compile_c(HERE / "sanitized.c", "-shared", "-fPIC", *linked)
    runtime = run(["cc", "-print-file-name=libasan.so"]).stdout.strip()
    return {"LD_PRELOAD": f"{runtime} {reporter}", "ASAN_OPTIONS": "detect_leaks=0"}


def calls_under(sanitized, command, folder, **env):
    """The calls that the sanitized collector and the usual one record."""
    env = runtimes.pocl().env | env
    done = run(command, env=env | sanitized | {"URTRACE_OUTPUT": folder / "sanitized"})
    assert done.stderr == ""
    run(command, folder / "usual", env=env)
    traces = (urtrace.open(folder / name) for name in ("sanitized", "usual"))
    # Which of its calls the flight recorder keeps depends on when it looks.
    return [len(trace.calls) + lost(trace) * ("URTRACE_LAST" in env) for trace in traces]


@pytest.mark.parametrize("case", ["nested", "deep", "longjmp_nested", "teardown", "fork"])
def test_awkward_times(sanitized, tmp_path, case):
    ours, usual = calls_under(sanitized, [on_stand_in("awkward.c"), case], tmp_path)
    assert ours == usual > 0


@pytest.mark.parametrize(
    ("source", "arguments", "env"),
    [
        ("bad_arguments.c", [], {}),
        ("lifecycle.c", ["short_threads"], {"URTRACE_FILTER": ".*Info"}),
        ("lifecycle.c", ["close_fds"], {"URTRACE_LAST": "1M"}),
        (ROOT / "benchmarks/workloads/cl_calls.c", ["launch", 2000], {}),
    ],
)
def test_on_a_real_runtime(sanitized, tmp_path, source, arguments, env):
    command = [on_pocl(source, "-w", "-fno-pie", "-no-pie", "-Wl,-z,lazy"), *arguments]
    ours, usual = calls_under(sanitized, command, tmp_path, **env)
    assert ours == usual > 0
