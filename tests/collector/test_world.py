"""Nothing that the program can observe about itself changes."""

import shutil
import stat
import sys

import pytest

import urtrace
from tests.collector.programs import HERE, lost, markers, on_pocl, on_stand_in, traced_like_bare
from tests.support import WAYS, compile_c, run, runtimes

QUEUE = "import dpctl; dpctl.SyclQueue().wait()"


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    "env",
    [
        {},
        {"LD_PRELOAD": "libjemalloc.so.2"},
        {"LD_PRELOAD": "libjemalloc.so.2", "GLIBC_TUNABLES": "glibc.malloc.perturb=1"},
    ],
    ids=["plain", "restarted", "restarted with tunables"],
)
def test_errno_descriptors_signals_arguments_and_lookups(tmp_path, way, env):
    command = [on_stand_in("world.c"), "", "two words", "é"]
    assert len(traced_like_bare(command, tmp_path / "t", way, env).calls) == 40000


@pytest.mark.parametrize("way", WAYS)
def test_a_script_keeps_its_name_and_arguments(tmp_path, way):
    script, program = tmp_path / "my script", on_pocl("lifecycle.c")
    script.write_text(f'#!/bin/sh -e\ncat /proc/$$/comm; echo "$0" "$@"; {program} return')
    script.chmod(0o755)
    env = {"LD_PRELOAD": "libjemalloc.so.2"}
    assert markers(traced_like_bare([script, script, "x"], tmp_path / "t", way, env)) == 1000


@pytest.mark.parametrize("way", WAYS)
def test_a_restarted_program_may_write_to_its_environment(tmp_path, way):
    command = ["bash", "-c", f'echo "$GLIBC_TUNABLES"; {on_pocl("lifecycle.c")} return; :']
    env = {"LD_PRELOAD": "libjemalloc.so.2", "GLIBC_TUNABLES": "glibc.malloc.perturb=1"}
    assert markers(traced_like_bare(command, tmp_path / "t", way, env)) == 1000


@pytest.mark.parametrize("user", ["executable", "later library"])
def test_a_librarys_large_thread_local_that_another_object_uses(tmp_path, user):
    shared = ("-shared", "-fPIC", "-ftls-model=initial-exec")
    owner = compile_c("__thread char big[20000];", *shared)
    use = "extern __thread char big[]; void use(void) { big[5] = 1; }"
    if user == "executable":
        others = [use, owner]
    else:
        others = ["void use(void);", "-Wl,--no-as-needed", owner, compile_c(use, *shared)]
    program = compile_c(f"{others[0]} int main(void) {{ use(); }}", *others[1:])
    run([program], tmp_path / "t", way="preload")


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("size", [1, 5000])
def test_an_allocator_with_ordinary_thread_locals(tmp_path, way, size):
    source = """
        #include <stdlib.h>
        void *__libc_malloc(size_t);
        static __thread volatile long counts[SIZE] = {7};
        void *malloc(size_t size) {
          if (counts[0]++ < 7) abort();
          return __libc_malloc(size);
        }"""
    env = {"LD_PRELOAD": compile_c(source, f"-DSIZE={size}", "-shared", "-fPIC")}
    command = [on_pocl("lifecycle.c"), "short_threads"]
    assert markers(traced_like_bare(command, tmp_path / "t", way, env)) == 5000


def test_a_program_started_through_the_dynamic_linker(tmp_path):
    program = on_stand_in("world.c")
    linker = next(word for word in run(["ldd", program]).stdout.split() if "/ld-linux" in word)
    command = [linker, "--argv0", "other", program, "x"]
    assert len(traced_like_bare(command, tmp_path / "t").calls) == 40000


def test_the_users_own_preload_still_comes_first(tmp_path):
    source = """
        #include <dlfcn.h>
        #include <stdio.h>
        __attribute__((constructor)) static void once(void) { puts("constructed"); fflush(stdout); }
        int clGetPlatformIDs(unsigned count, void *platforms, void *found) {
          puts("interposed");
          __typeof__(&clGetPlatformIDs) next = dlsym(RTLD_NEXT, __func__);
          return next(count, platforms, found);
        }"""
    env = {"LD_PRELOAD": compile_c(source, "-D_GNU_SOURCE", "-shared", "-fPIC")}
    trace = traced_like_bare([on_pocl("lifecycle.c"), "return"], tmp_path / "t", env=env)
    assert (markers(trace), len(trace.calls)) == (1000, 1001)


def test_a_debugger_stops_in_the_runtime_and_sees_the_caller(tmp_path):
    script = ["set breakpoint pending on", "break clGetPlatformInfo", "run", "bt", "delete", "c"]
    command = ["gdb", "-batch", "-nx", *(f"-ex={line}" for line in script), "--args"]
    shown = run([*command, on_stand_in("awkward.c"), "nested"], tmp_path / "t").stdout
    frames = [line for line in shown.splitlines() if line.startswith("#")]
    assert "clGetPlatformInfo" in frames[0]
    assert " main " in frames[-1]
    assert markers(urtrace.open(tmp_path / "t")) == 20000


@pytest.mark.parametrize("way", WAYS)
def test_valgrind_finds_what_it_finds_bare(tmp_path, way):
    source = "#include <stdlib.h>\nint main(void) { int *p = malloc(4); p[1] = 1; free(p); }"
    command = ["valgrind", "-q", "--error-exitcode=9", compile_c(source, "-O0")]
    done = run(command, tmp_path / "t", way=way, check=False)
    assert done.returncode == 9
    assert "Invalid write" in done.stderr
    assert done.stderr.count("urtrace: not recording") == 1


@pytest.mark.parametrize("stream", ["ur.call", "ur.call.debug"])
def test_the_users_own_xpti_subscriber_sees_the_same_calls(tmp_path, stream):
    subscriber = compile_c(HERE / "subscriber.c", "-shared", "-fPIC", f'-DSTREAM="{stream}"')
    env = runtimes.dpnp().env | {
        "XPTI_TRACE_ENABLE": 1,
        "XPTI_FRAMEWORK_DISPATCHER": "libxptifw.so",
        "XPTI_SUBSCRIBERS": subscriber,
        "UR_ENABLE_LAYERS": "UR_LAYER_TRACING",
    }
    command = [sys.executable, "-c", QUEUE]
    seen = int(run(command, env=env).stdout.split()[-1])
    trace = traced_like_bare(command, tmp_path / "t", env=env)
    assert (trace.calls["api"] == "ur").sum() == seen > 0


@pytest.mark.parametrize("is_on", [False, True])
def test_sycls_own_instrumentation_is_on_only_for_the_user(tmp_path, is_on):
    subscriber = compile_c(HERE / "subscriber.c", "-shared", "-fPIC", '-DSTREAM="ur.call"')
    theirs = {"XPTI_FRAMEWORK_DISPATCHER": "libxptifw.so", "XPTI_SUBSCRIBERS": subscriber}
    framework = "import ctypes; xpti = ctypes.CDLL('libxptifw.so')"
    keeps = "xpti.xptiRegisterObject(b'abcd', 4, 0) != xpti.xptiRegisterObject(b'efgh', 4, 0)"
    asks = f"print(xpti.xptiTraceEnabled() & 1, {keeps})"
    command = [sys.executable, "-c", f"{QUEUE}; {framework}; {asks}"]
    done = run(command, tmp_path / "t", env=runtimes.dpnp().env | (theirs if is_on else {}))
    assert f"{int(is_on)} {is_on}" in done.stdout.splitlines()


def test_a_subscriber_that_the_user_switched_off_stays_off(tmp_path):
    subscriber = compile_c(HERE / "subscriber.c", "-shared", "-fPIC", '-DSTREAM="ur.call"')
    env = runtimes.dpnp().env | {"XPTI_TRACE_ENABLE": 0, "XPTI_SUBSCRIBERS": subscriber}
    trace = traced_like_bare([sys.executable, "-c", QUEUE], tmp_path / "t", env=env)
    assert "urQueueCreate" in set(trace.calls["function"])


def test_unified_runtime_without_its_xpti_framework_is_a_counted_loss(tmp_path):
    sycl = runtimes.dpnp()
    shutil.copy(sycl.library, tmp_path)
    (tmp_path / "libxptifw.so").write_text("not a library")
    env = sycl.env | {"LD_PRELOAD": tmp_path / sycl.library.name}
    trace = traced_like_bare(
        [sys.executable, "-c", QUEUE + "; import os; os._exit(0)"], tmp_path / "t", env=env
    )
    assert set(trace.calls["api"]) == {"opencl"}
    assert lost(trace) == 1


@pytest.mark.parametrize("way", WAYS)
def test_a_trace_is_private_and_holds_no_secrets_or_buffers(tmp_path, way):
    source = """
        #include <CL/cl.h>
        int main(void) {
          char data[] = "buffer-secret";
          cl_context context = clCreateContextFromType(NULL, CL_DEVICE_TYPE_ALL, NULL, NULL, NULL);
          cl_device_id device;
          clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof device, &device, NULL);
          cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
          cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof data, data, NULL);
          return clEnqueueWriteBuffer(queue, buffer, 1, 0, sizeof data, data, 0, NULL, NULL) ||
                 clEnqueueReadBuffer(queue, buffer, 1, 0, sizeof data, data, 0, NULL, NULL);
        }"""
    pocl, trace = runtimes.pocl(), tmp_path / "t"
    env = pocl.env | {"API_TOKEN": "env-secret", "OTEL_EXPORTER_OTLP_HEADERS": "key=env-secret"}
    run([compile_c(source, *pocl.flags)], trace, way=way, env=env, umask=0)
    assert len(urtrace.open(trace).args("clEnqueueReadBuffer")) == 1
    for path in [trace, *trace.rglob("*")]:
        assert not stat.S_IMODE(path.stat().st_mode) & 0o077, path
        assert path.is_dir() or b"-secret" not in path.read_bytes(), path
