"""HIP by exported symbol, by lookup and by dispatch table."""

import re
import sys

import pytest

import urtrace
from tests.coverage import hip
from tests.spec.specs import spec_of
from tests.support import compile_c, run, runtimes

FROM_C = r"""
#include <hip/hip_runtime_api.h>
int main(void) {
  int number; void *memory; hipStream_t stream;
  hipGetDeviceCount(&number);
  hipMalloc(&memory, 4096);
  hipSetDevice(3);
  hipMemset3D((hipPitchedPtr){0, 64, 5, 6}, 77, (hipExtent){7, 8, 9});
  hipStreamCreate(&stream);
  hipRuntimeGetVersion(&number);
  hipGetLastError();
}
"""
FROM_PYTHON = """
from hip import hip
hip.hipGetDeviceCount(), hip.hipMalloc(4096), hip.hipSetDevice(3), hip.hipRuntimeGetVersion()
"""
LOOKUP = r"""
#include <stdio.h>
int hipGetProcAddress(const char *, void **, int, unsigned long, int *), hipGetDeviceCount(int *);
int main(int argc, char **argv) {
  for (int i = 1; i < argc; i++) {
    int (*function)(int *) = 0, result = 0;
    int status = hipGetProcAddress(argv[i], (void **)&function, 600, 0, 0);
    if (function) function(&result);
    printf("%d %d %d %d\n", status, !!function, function == hipGetDeviceCount, result);
  }
}
"""
THROUGH_TABLES = r"""
#include <stdio.h>
#define ZEROS 0L, 0L, 0L, 0L, 0L, 0L, 0L, 0L
extern void **fake_tables[2];
extern int fake_calls;
int hipGetDeviceCount(int *);
int main(int argc, char **argv) {
  static long first[64];
  hipGetDeviceCount(&(int){0});
  for (int i = 0; argc > 1 && i < 2; i++)
    for (size_t slot = 0; slot < (size_t)fake_tables[i][-1] / 8 - 1; slot++)
      ((int (*)())fake_tables[i][slot])(first, ZEROS, ZEROS, ZEROS);
  printf("%d\n", fake_calls);
}
"""
PROFILER = r"""
#include <stdio.h>
int rocprofiler_set_api_table(const char *name) { return puts(name), 0; }
"""


def client(language, release):
    runtime = runtimes.hip(release)
    if language == "python":
        return [sys.executable, "-c", FROM_PYTHON]
    if language == "hip":
        return [hip.compile_kernels(*hip.TARGETS, *runtime.flags)]
    return [compile_c(FROM_C, "-D__HIP_PLATFORM_AMD__", *runtime.flags)]


def logged(log):
    """The runtime's own record of each call: its name, arguments if given, and result."""
    arguments = {}
    for line in log.splitlines():
        if entry := re.search(r"\x1b\[32m ?(\w+) \( (.*) \)", line):
            arguments[entry[1]] = entry[2]
        elif end := re.search(r"(\w+): Returned (hip\w+)", line):
            yield end[1], arguments.pop(end[1], None), end[2]


def numbers(value):
    if isinstance(value, dict):
        return "{" + ",".join(map(str, value.values())) + "}"
    return str(value)


@pytest.mark.parametrize("language", ["c", "python", "hip"])
@pytest.mark.parametrize(("release", "spec"), [("debian", "5.2"), ("6.3", "6")])
def test_calls_are_those_that_the_runtime_logs(tmp_path, language, release, spec):
    # Timing the device makes calls of its own, which the runtime would log.
    env = runtimes.hip(release).env | {"AMD_LOG_LEVEL": 3, "URTRACE_NO_DEVICE_TIMING": 1}
    command = client(language, release)
    log = list(logged(run(command, tmp_path / "t", env=env).stderr))
    bare = logged(run(command, env=env).stderr)
    assert [(name, result) for name, _, result in log] == [(n, result) for n, _, result in bare]
    trace = urtrace.open(tmp_path / "t")
    assert trace.source.processes[0].releases == {"hip": spec}
    calls = trace.calls[~trace.calls["function"].str.contains("egister")]
    # The runtime does not log the return of hipGetLastError.
    calls = calls.query("function != 'hipGetLastError'")
    log = [entry for entry in log if entry[0] != "hipGetLastError"]
    assert len(log) >= 4
    assert list(zip(calls["function"], calls["result"], strict=True)) == [(n, r) for n, _, r in log]
    plain = ("size", "deviceId", "value", "numBlocks", "dimBlocks", "gridDim", "blockDim")
    compared = 0
    for call, (name, arguments, _) in zip(calls["id"], log, strict=True):
        [decoded] = trace.args(name).query(f"id == {call}").to_dict("records")
        for parameter in decoded.keys() & plain if arguments else ():
            assert numbers(decoded[parameter]) in arguments.split(", ")
            compared += 1
    assert compared


@pytest.mark.parametrize("tables", [0, 1])
def test_a_function_that_was_looked_up_is_recorded_once(tmp_path, tables):
    names = ["hipGetDeviceCount", "hipGetDevice", "hipNoSuchFunction"]
    command = [compile_c(LOOKUP, hip.fake_runtime()), *names]
    printed = run(command, tmp_path / "t", env={"URTRACE_HIP_TABLES": tables}).stdout
    assert printed.splitlines() == ["0 1 1 1", "0 1 0 7", "500 0 0 0"]
    trace = urtrace.open(tmp_path / "t")
    lookup = "hipGetProcAddress"
    assert list(trace.calls["function"]) == [lookup, names[0], lookup, names[1], lookup]
    assert list(trace.args("hipGetDevice")["deviceId"]) == [7]


def test_a_lookup_that_the_real_runtime_refuses_gives_no_pointer(tmp_path):
    runtime = runtimes.hip("6.3")
    command = [compile_c(LOOKUP, *runtime.flags), "hipGetDeviceCount"]
    printed = run(command, tmp_path / "t", env=runtime.env).stdout
    assert printed == run(command, env=runtime.env).stdout
    assert list(urtrace.open(tmp_path / "t").args("hipGetProcAddress")["symbol"]) == command[1:]


@pytest.mark.parametrize("slots", [442, 459, 517, 600])
def test_each_slot_of_a_table_of_any_length_is_recorded_once(tmp_path, slots):
    program = compile_c(THROUGH_TABLES, hip.fake_runtime())
    env = {"URTRACE_HIP_TABLES": 1, "FAKE_SLOTS": slots, "URTRACE_NO_DEVICE_TIMING": 1}
    done = run([program, "all"], tmp_path / "t", env=env)
    assert int(done.stdout) == 1 + slots + 9
    tables = spec_of("hip").tables
    expected = ["hipGetDeviceCount", *filter(None, tables["hip"][:slots]), *tables["hip_compiler"]]
    assert list(urtrace.open(tmp_path / "t").calls["function"]) == expected


def test_the_users_profiler_keeps_the_tables(tmp_path):
    env = {"ROCPROFILER_REGISTER_LIBRARY": compile_c(PROFILER, *hip.SHARED, name="profiler.so")}
    done = run([compile_c(THROUGH_TABLES, hip.fake_runtime())], tmp_path / "t", env=env)
    assert done.stdout.split() == ["hip", "hip_compiler", "1"]
    assert list(urtrace.open(tmp_path / "t").calls["function"]) == ["hipGetDeviceCount"]
