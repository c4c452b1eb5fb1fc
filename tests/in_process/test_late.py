"""Runtimes that were loaded before the collector, or after it. The audit library is the oracle."""

from functools import partial

import pytest

from tests.support import compile_c, runtimes

PYOPENCL = """
    def use():
        import pyopencl as cl
        context = cl.create_some_context(interactive=False)
        queue = cl.CommandQueue(context)
        kernel = cl.Program(context, "kernel void one(global int *a) { *a = 1; }").build().one
        kernel(queue, (1,), None, cl.Buffer(context, 0, 4)).wait()
"""
HIP = """
    def use():
        from hip import hip
        hip.hipGetDeviceCount(), hip.hipRuntimeGetVersion()
"""
CFFI = """
    import cffi, functools
    ffi = cffi.FFI()
    ffi.cdef("int clGetPlatformIDs(unsigned, void *, unsigned *);")
    library = functools.cache(lambda: ffi.dlopen("libOpenCL.so.1"))
    def use():
        library().clGetPlatformIDs(0, ffi.NULL, ffi.new("unsigned *"))
"""
DPNP = """
    def use():
        import dpnp
        assert float((dpnp.ones(100) * 2).sum()) == 200
"""
# Left out: dpnp polls events, and frees memory on threads of its own.
RECORD = """
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", urtrace.UrtraceWarning)
        {before}
        with urtrace.record() as recording:
            said = [str(w.message) for w in caught if w.category is urtrace.UrtraceWarning]
            use()
    calls = recording.trace.calls
    steady = calls[~calls.function.str.contains("Event|Release|Retain|Free|Flush|Info")]
    answer(sorted(steady.function), sorted(set(calls.api)), said, losses(recording))
"""
EMPTY_BLOCK = "urtrace.record().__enter__().__exit__()"


@pytest.mark.parametrize(
    ("client", "runtime", "before"),
    [
        (PYOPENCL, runtimes.pocl, "use()"),
        (PYOPENCL, runtimes.intel_opencl, "pass"),
        (CFFI, runtimes.pocl, "use()"),
        (HIP, runtimes.hip, "use()"),
        (HIP, partial(runtimes.hip, "6.3"), EMPTY_BLOCK),
        (DPNP, runtimes.dpnp, "import dpnp"),
        (DPNP, runtimes.dpnp, EMPTY_BLOCK),
        (DPNP, runtimes.dpnp_on_shared_loader, "use()"),
    ],
    ids={PYOPENCL: "pyopencl", HIP: "hip", CFFI: "cffi", DPNP: "dpnp"}.get,
)
def test_attaching_late_records_what_the_launcher_does(python, tmp_path, client, runtime, before):
    script, env = client + RECORD.format(before=before), runtime().env
    if client == PYOPENCL:
        env = env | {"PYOPENCL_NO_CACHE": 1}
    *late, lost = python(script, env=env)
    *expected, _ = python(script, tmp_path / "whole", env)
    assert late[0]
    assert late == expected
    assert set(lost) <= {"commands that could not be timed"}


def test_a_started_libsycl_is_reported_and_the_layer_beneath_is_recorded(python):
    script = DPNP + RECORD.format(before="use()")
    functions, apis, said, lost = python(script, env=runtimes.dpnp().env)
    assert apis == ["opencl"]
    assert "clSetKernelArgMemPointerINTEL" in functions  # looked up before, and never exported
    assert len(said) == 1
    assert "Unified Runtime" in said[0]
    assert "urtrace run" in said[0]
    assert lost["layers not traced: loaded before urtrace.record()"] == 1


def test_commands_on_an_earlier_queue_are_reported_as_untimed(python):
    said, lost = python("""
        import pyopencl as cl
        queue = cl.CommandQueue(cl.create_some_context(interactive=False))
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", urtrace.UrtraceWarning)
            with urtrace.record() as recording:
                cl.enqueue_copy(queue, cl.Buffer(queue.context, 0, 4), b"four")
        answer([str(warning.message) for warning in caught], losses(recording))
    """)
    assert "no device times" in said[0]
    assert lost == {"commands that could not be timed": 1}


def test_it_is_an_error_if_nothing_can_be_recorded(python):
    script = """
    use()
    try:
        urtrace.record().__enter__()
    except urtrace.UrtraceError as error:
        answer(str(error))
    """
    (error,) = python(DPNP + script, env=runtimes.dpnp().env | {"URTRACE_API": "ur"})
    assert error.startswith("nothing can be recorded")


def test_constructors_are_recorded_each_time_a_runtime_is_loaded(python):
    flags = "-shared", "-fPIC"
    runtime = "int clGetPlatformIDs(unsigned n, void *p, void *c) { return 0; }"
    plugin = """
        int clGetPlatformIDs(unsigned, void *, void *);
        __attribute__((constructor)) static void start(void) { clGetPlatformIDs(5, 0, 0); }
    """
    plugin = compile_c(plugin, *flags, compile_c(runtime, *flags, name="libshim.so"))
    assert python(f"""
        import _ctypes
        with urtrace.record() as recording:
            for _ in range(20):
                _ctypes.dlclose(ctypes.CDLL("{plugin}")._handle)
        answer(seen(recording), losses(recording))
    """) == [[5] * 20, {}]


def test_a_runtime_that_loads_unseen_is_reported(python):
    source = "int clGetPlatformIDs(void) { return 0; }"
    library = compile_c(source, "-shared", "-fPIC", "-nostartfiles", name="libbare.so")
    said, lost = python(f"""
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            with urtrace.record() as recording:
                ctypes.CDLL("{library}").clGetPlatformIDs()
        answer([str(warning.message) for warning in caught], losses(recording))
    """)
    assert "libbare.so are not recorded" in said[0]
    assert sum(lost.values()) == 1


def test_threads_that_are_calling_while_it_attaches_go_on(python):
    assert python("""
        load()
        stop, failures = threading.Event(), []
        def call():
            while not stop.is_set():
                failures.extend(filter(None, [ask(1)]))
        threads = [threading.Thread(target=call) for _ in range(3)]
        [thread.start() for thread in threads]
        with urtrace.record() as recording:
            ask(2)
        stop.set()
        answer(failures, seen(recording).count(2), losses(recording))
    """) == [[], 1, {}]
