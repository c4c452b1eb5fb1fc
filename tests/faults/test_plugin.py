"""--plugin, in programs that are not Python and in those that are."""

import signal
import sys

import pytest

import urtrace as library
from tests.faults.programs import SYCL, buffers, hip, opencl, python, written
from tests.record.test_clients import steady
from tests.support import WAYS, run, runtimes, urtrace


def plugged(tmp_path, source, *steps, **options):
    plugin = written(tmp_path / "plugin.py", source)
    return buffers(tmp_path / "t", *steps, plugin=plugin, python=sys.executable, **options)


@pytest.mark.parametrize("way", WAYS)
def test_before_replace_and_after_in_a_c_program(tmp_path, way):
    source = """
        @mock.before("clCreateBuffer")
        def double(call):
            assert "CL_MEM_READ_WRITE" in call.flags and call.result is None
            call.size *= 2

        @mock.replace("clFinish")
        def lost(call):
            return "CL_OUT_OF_RESOURCES"

        @mock.after("clGetDeviceInfo")
        def rename(call):
            if call.param_name == "CL_DEVICE_NAME":
                call.param_value = "x" * 200
    """
    done = plugged(tmp_path, source, 8, "finish", "name", way=way)
    assert done.stdout.splitlines() == ["create 0 16", "finish -5", "name 0 " + "x" * 200]
    assert list(library.open(tmp_path / "t").args("clGetDeviceInfo")["param_value"]) == ["x" * 200]


def test_the_original_is_one_call_with_the_arguments_as_changed(tmp_path):
    source = """
        @mock.replace("clCreateProgramWithSource")
        def edit(call):
            call.strings = ["#define TWO 2\\n", call.strings[0].replace("= 1", "= TWO")]
            call.original()

        @mock.replace("clEnqueueNDRangeKernel")
        def fewer(call):
            call.global_work_size = [call.global_work_size[0] - 1]
            assert call.original() == "CL_SUCCESS" and call.event

        @mock.replace("clCreateBuffer")
        def small_ones(call):
            call.size = call.size if call.size < 100 else 0
            call.original()
    """
    done = plugged(tmp_path, source, "launch", 100, "unasked")
    assert done.stdout.splitlines() == ["launch 0 event 2 0", "create -61 0", "unasked 1"]
    functions = list(library.open(tmp_path / "t").calls["function"])
    assert functions.count("clEnqueueNDRangeKernel") == 1


def test_a_replacement_answers_size_queries_too(tmp_path):
    name = "a name that is much longer than any real one " * 40
    source = f"""
        @mock.replace("clGetDeviceInfo")
        def rename(call):
            if call.param_name != "CL_DEVICE_NAME":
                return call.original()
            call.param_value = {name!r}
    """
    plugin = written(tmp_path / "plugin.py", source)
    env = runtimes.pocl().env
    done = urtrace("run", "-o", tmp_path / "t", "--plugin", plugin, "clinfo", "-l", env=env)
    assert f"Device #0: {name}" in done.stdout


def test_threads_forks_exit_and_the_programs_own_state(tmp_path):
    source = """
        import atexit, signal, subprocess
        seen = []
        mock.before("clGetDeviceInfo", lambda call: seen.append(call.param_name))
        mock.replace("clFinish", lambda call: -6)
        atexit.register(lambda: print("seen", len(seen)))
    """
    bare = buffers(None, "world").stdout.strip()
    done = plugged(tmp_path, source, "threads", "world", "fork", "finish")
    assert sorted(done.stdout.splitlines()) == ["finish -6", *["seen 4000"] * 2, "threads 0", bare]


def test_a_plugin_may_inject_even_into_the_first_call(tmp_path):
    done = plugged(tmp_path, 'mock.inject("clGetPlatformIDs=-6")', filter="clFlush")
    assert done.stdout == "platforms -6 0\n"


@pytest.mark.parametrize(("steps", "status"), [((), 1), (("exit",), 7)])
def test_an_exception_is_shown_once_and_fails_the_program(tmp_path, steps, status):
    source = """
        @mock.replace("clCreateBuffer")
        def broken(call):
            call.sise
    """
    done = plugged(tmp_path, source, 8, 8, *steps, check=False)
    assert (done.returncode, done.stdout) == (status, "create 0 8\n" * 2)
    assert done.stderr.count('plugin.py", line 5, in broken') == 1
    assert "clCreateBuffer has no sise; the nearest is size" in done.stderr


def test_a_plugin_that_cannot_load_ends_the_program(tmp_path):
    done = plugged(tmp_path, 'mock.before("clFinnish", print)', "finish", check=False)
    assert (done.returncode, done.stdout) == (2, "")
    assert "the nearest is clFinish" in done.stderr


@pytest.mark.parametrize(("text", "problem"), [(None, "cannot read"), ("def (", "line 1")])
def test_a_bad_file_is_refused_before_the_program_starts(tmp_path, text, problem):
    if text:
        (tmp_path / "p.py").write_text(text)
    done = urtrace("run", "--plugin", "p.py", "echo", "ran", cwd=tmp_path, check=False)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert problem in done.stderr


def test_a_missing_interpreter_is_named(tmp_path):
    plugin = written(tmp_path / "plugin.py", "")
    done = buffers(tmp_path / "t", plugin=plugin, python=tmp_path / "no'python", check=False)
    assert done.returncode == 2
    assert "no'python did not run; set URTRACE_PYTHON" in done.stderr


def test_ctrl_c_in_a_callback_reaches_the_program(tmp_path):
    source = """
        @mock.before("clFinish")
        def interrupted(call):
            raise KeyboardInterrupt
    """
    plugin = written(tmp_path / "plugin.py", source)
    env = runtimes.pocl().env | {"URTRACE_PLUGIN": plugin}
    done = run([opencl("buffers"), "world", "finish"], tmp_path / "t", env=env, check=False)
    assert done.returncode == -signal.SIGINT


def test_a_result_that_a_callback_made_up_is_hips_last_error(tmp_path):
    source = """
        @mock.replace("hipMalloc")
        def full(call):
            call.ptr, call.result = None, "hipErrorOutOfMemory"
    """
    plugin = written(tmp_path / "plugin.py", source)
    assert hip(tmp_path / "t", plugin=plugin, python=sys.executable) == ["2 null 2 2 0"] * 3


@pytest.mark.parametrize("runtime", [runtimes.dpnp, runtimes.dpnp_on_shared_loader])
def test_a_python_program_shares_its_interpreter_and_unified_runtime_is_skipped(tmp_path, runtime):
    source = """
        import __main__

        @mock.replace("urUSMDeviceAlloc")
        def only_two(call):
            if len(__main__.kept) == 2:
                return "UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY"
            call.size += 64
            call.pUSMDesc = {"align": 128}
            call.original()

        mock.after("clDeviceMemAllocINTEL", lambda call: print(call.size, call.alignment))
    """
    env = runtime().env | {"URTRACE_PLUGIN": written(tmp_path / "plugin.py", source)}
    done = python(SYCL, tmp_path / "t", env=env)
    assert done.stdout.splitlines() == ["1048640 128", "ok", "1048640 128", "ok", "failed"]


PASS_ON = """
    import atexit
    seen = set()

    def look(call):
        seen.add(call.function)
        repr(call)

    mock.before("*", look)
    mock.replace("*", lambda call: call.original())
    mock.after("*", look)
    atexit.register(lambda: print(len(seen), file=__import__("sys").stderr))
"""


@pytest.mark.parametrize("env", [{}, {"URTRACE_MOCK": "1"}])
def test_clinfo_cannot_tell_when_every_call_is_replaced_by_its_original(tmp_path, env):
    env = runtimes.pocl().env | {"POCL_MEMORY_LIMIT": "1"} | env
    plain = run(["clinfo"], tmp_path / "a", env=env)
    plugin = {"URTRACE_PLUGIN": written(tmp_path / "plugin.py", PASS_ON)}
    done = run(["clinfo"], tmp_path / "b", env=env | plugin)
    assert steady(done.stdout) == steady(plain.stdout)
    first, second = (library.open(tmp_path / name).calls for name in "ab")
    assert list(first["function"]) == list(second["function"])
    assert int(done.stderr) == first["function"].nunique()


def test_replaced_launches_are_still_timed_and_profiling_stays_hidden(tmp_path):
    source = """
        import dpnp
        numbers = dpnp.arange(1000, dtype="f4", device="cpu")
        print(int((numbers * 2).sum()), numbers.sycl_queue.has_enable_profiling)
    """
    env = runtimes.dpnp().env | {"URTRACE_PLUGIN": written(tmp_path / "plugin.py", PASS_ON)}
    assert python(source, tmp_path / "t", env=env).stdout == "999000 False\n"
    commands = library.open(tmp_path / "t").commands
    assert (commands["kind"] == "kernel").sum() >= 3
    assert commands["end_ns"].notna().all()
