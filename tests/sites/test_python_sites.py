import sys
from pathlib import Path

import pytest

import urtrace
from tests.support import compile_c, run, runtimes

CALLING = Path(__file__).with_name("calling.py")
STACKS = {"URTRACE_STACKS": 1}


def sited(trace):
    calls = trace.calls[["id", "api", "function", "site", "parent"]]
    sites = trace.sites.drop(columns="id").rename(columns={"function": "function_native"})
    return calls.join(sites, on="site")


def record(tmp_path, text, env):
    (script := tmp_path / "mine.py").write_text(text)
    run([sys.executable, script], tmp_path / "trace", env=env | STACKS)
    return sited(urtrace.open(tmp_path / "trace"))


@pytest.mark.parametrize("release", runtimes.PYTHONS[1:])
def test_each_call_has_the_line_that_the_interpreter_gives(tmp_path, release):
    run([runtimes.python(release), CALLING], tmp_path / "t", env=runtimes.pocl().env | STACKS)
    trace = urtrace.open(tmp_path / "t")
    calls = sited(trace)
    assert calls["python_line"].tolist() == trace.args("clGetPlatformIDs")["num_entries"].tolist()
    assert set(calls["python_file"]) == {str(CALLING), "<string>"}
    assert calls["python_function"].value_counts().to_dict() == {
        "Solver.steps": 6000,
        "<module>": 11,
        "Solver.__init__": 3,
        "später_λ": 1,
    }
    assert trace.sites["calls"].sum() == len(calls)
    assert trace.losses.empty


def test_code_that_a_library_generates_is_not_the_users(tmp_path):
    (packages := tmp_path / "site-packages").mkdir()
    (packages / "generating.py").write_text(
        "import ctypes\n"
        "function = ctypes.CDLL('libOpenCL.so.1').clGetPlatformIDs\n"
        "def ask(): exec('function(0, None, None)')\n"
    )
    env = runtimes.pocl().env | {"PYTHONPATH": packages}
    calls = record(tmp_path, "import generating\ngenerating.ask()\n", env)
    assert set(calls["place"]) == {"mine.py:2"}


def test_an_unknown_python_has_native_sites_and_says_so(tmp_path):
    run([runtimes.python("3.10"), CALLING], tmp_path / "t", env=runtimes.pocl().env | STACKS)
    trace = urtrace.open(tmp_path / "t")
    assert trace.sites["python_file"].isna().all()
    assert trace.sites["library"].notna().all()
    assert trace.calls["site"].notna().all()
    assert "unknown Python version" in trace.losses["cause"].item()


def test_a_pyopencl_user_sees_their_own_line(tmp_path):
    script = """import pyopencl as cl
context = cl.create_some_context(interactive=False)
kernel = cl.Program(context, "kernel void one(global int *a) { *a = 1; }").build().one
kernel(cl.CommandQueue(context), (1,), None, cl.Buffer(context, 0, 4)).wait()
"""
    places = record(tmp_path, script, runtimes.pocl().env).groupby("function")["place"].first()
    assert places["clBuildProgram"] == "mine.py:3"
    assert places["clEnqueueNDRangeKernel"] == "mine.py:4"


@pytest.mark.parametrize("runtime", [runtimes.dpnp, runtimes.dpnp_on_shared_loader])
def test_a_dpnp_user_sees_their_own_line_at_both_layers(tmp_path, runtime):
    script = "import dpnp\na = dpnp.ones(9)\nfor _ in range(50):\n    a += a\n"
    calls = record(tmp_path, script, runtime().env)
    launches = calls[calls["function"].str.contains("EnqueueKernelLaunch|NDRangeKernel")]
    assert launches["place"].tolist() == ["mine.py:4"] * 100
    # The first is found by the unwinder, and the rest by the steps that it taught.
    assert launches["site"].nunique() == 1
    assert launches["library"].str.contains("/dpnp/").all()


def test_a_thread_that_python_does_not_know_has_no_python_site(tmp_path):
    source = """#include <pthread.h>
    int clGetPlatformIDs(unsigned, void *, unsigned *);
    static void *work(void *unused) { unsigned n; clGetPlatformIDs(0, 0, &n); return 0; }
    void spawn(void) { pthread_t t; pthread_create(&t, 0, work, 0); pthread_join(t, 0); }
    """
    library = compile_c(source, "-shared", "-fPIC", "-lOpenCL")
    calls = record(
        tmp_path, f"import ctypes; ctypes.CDLL('{library}').spawn()", runtimes.pocl().env
    )
    assert calls[["place", "function_native"]].values.tolist() == [["source.c:3", "work"]]


def test_with_no_code_of_the_users_the_innermost_frame_is_the_site(tmp_path):
    (folder := tmp_path / "site-packages").mkdir()
    script = "import ctypes\ndef f(): ctypes.CDLL('libOpenCL.so.1').clFinish(None)\nf()"
    assert record(folder, script, runtimes.pocl().env)["place"].tolist() == ["mine.py:2"]
