"""Ways to live, die and load OpenCL that break tracers, in each way of turning urtrace on."""

import pytest

from tests.collector.programs import (
    HERE,
    lost,
    markers,
    on_pocl,
    traced_like_bare,
    unreturned,
)
from tests.support import WAYS, compile_c, runtimes

LIFECYCLE = {
    "return": 1000, "atexit": 1010, "_exit": 1000, "abort": 1000, "segv": 1000, "sigkill": 1000,
    "fork": 1500, "exec": 2000, "threads": 161_000, "short_threads": 5000, "close_fds": 101_000,
    "chdir": 1800, "null_arrays": 1000, "hang": 1000,
}  # fmt: skip
LOADING = {
    "dlsym": 1000, "dlsym_by_path": 1000, "reload": 2000, "plugin": 1000, "deepbind": 1000,
    "probe": 0,
}  # fmt: skip

pytestmark = pytest.mark.parametrize("way", WAYS)


@pytest.mark.parametrize("case", LIFECYCLE)
def test_lifecycle(tmp_path, way, case):
    trace = traced_like_bare([on_pocl("lifecycle.c"), case], tmp_path / "t", way)
    assert (markers(trace), lost(trace)) == (LIFECYCLE[case], 0)
    assert unreturned(trace) == (["clWaitForEvents"] if case == "hang" else [])


@pytest.mark.parametrize("case", LOADING)
def test_loading(tmp_path, way, case):
    program = compile_c(
        HERE / "loading.c", f"-I{HERE}", f'-DLOADER_PATH="{runtimes.pocl().library}"'
    )
    plugin = on_pocl("plugin.c", "-shared", "-fPIC", "-fno-plt")
    trace = traced_like_bare([program, case, plugin], tmp_path / "t", way)
    assert (markers(trace), lost(trace), unreturned(trace)) == (LOADING[case], 0, [])


@pytest.mark.parametrize(
    ("flags", "env"),
    [
        pytest.param([], {"LD_PRELOAD": "libjemalloc.so.2"}, id="jemalloc"),
        pytest.param(["-fsanitize=address"], {"ASAN_OPTIONS": "detect_leaks=0"}, id="asan"),
        pytest.param(["-fsanitize=thread"], {}, id="tsan"),
        pytest.param(["-fopenmp", "-Wl,--no-as-needed", "-lgomp"], {}, id="openmp"),
        pytest.param(["-no-pie", "-fno-pie", "-Wl,-z,now"], {}, id="no-pie"),
    ],
)
def test_allocators_and_sanitizers(tmp_path, way, flags, env):
    command = [on_pocl("lifecycle.c", *flags), "exec"]
    # ThreadSanitizer cannot cope with every kernel's address randomisation.
    command = ["setarch", "-R", *command] if "-fsanitize=thread" in flags else command
    assert markers(traced_like_bare(command, tmp_path / "t", way, env)) == 2000
