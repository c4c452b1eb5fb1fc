"""The HIP runtime, under a program that was linked against a real one."""

import subprocess

import urtrace
from tests.mock.running import CLIENTS, described, on_mock
from tests.spec.specs import spec_of
from tests.support import compile_c, runtimes
from urtrace.record.mocking import library_path
from urtrace.spec.overlay import matches

HOST_ONLY = ("--cuda-host-only", "-nogpulib", "-nogpuinc", "-fhip-new-launch-api")
DEVICES = """
devices = 2
[device]
work_item_ns = 1000
[device.1]
name = "second"
hipDeviceAttributeMultiprocessorCount = 7
max_work_item_sizes = [1, 2, 3]
"""


def test_launches_memory_graphs_callbacks_and_threads(tmp_path):
    flags = (*HOST_ONLY, "-w", "-c", "-fPIC", runtimes.hip().flags[0])
    host_code = compile_c(CLIENTS / "launches.hip", *flags, compiler="clang++", name="launches.o")
    no_device_code = "const char __hip_fatbin[4096];"
    program = compile_c(no_device_code, host_code, *runtimes.hip().flags, "-lstdc++")
    done = on_mock([program], tmp_path / "t", described(tmp_path, DEVICES), check=False)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    name, units, depth, milliseconds = done.stdout.split("|")
    assert (name, units, depth) == ("second", "7", "3")
    assert float(milliseconds) >= 1.005  # of the simulated clock: 1000 work-items
    (launch,) = urtrace.open(tmp_path / "t").commands.query("kind == 'kernel'").itertuples()
    assert launch.name.startswith("scale")
    assert launch.end_ns - launch.start_ns >= 1_000_000


def test_a_profiler_gets_the_tables_and_exports_go_through_them(tmp_path):
    slots = spec_of("hip", "7").tables["hip"]
    profiler = """#include <stdio.h>
    static int count(int *devices) { *devices = 77; return 0; }
    int rocprofiler_set_api_table(const char *name, long version, long instance, void ***tables) {
      printf("%s %ld ", name, (long)tables[0][0] / 8 - 1);
      if (!name[3]) tables[0][1 + SLOT] = count;
      return 0;
    }"""
    program = """#include <dlfcn.h>
    #include <stdio.h>
    int main(void) {
      void *hip = dlopen("libamdhip64.so.7", RTLD_NOW);
      int devices, (*count)(int *) = dlsym(hip, "hipGetDeviceCount");
      return count(&devices) || printf("%d", devices) < 0;
    }"""
    slot = f"-DSLOT={slots.index('hipGetDeviceCount')}"
    env = {"ROCPROFILER_REGISTER_LIBRARY": compile_c(profiler, slot, "-shared", "-fPIC")}
    done = on_mock([compile_c(program)], tmp_path / "t", env=env)
    assert done.stdout == f"hip {len(slots)} hip_compiler 9 77"


def test_it_exports_the_versions_and_functions_of_the_real_ones():
    def exports(path):
        listing = subprocess.check_output(["nm", "-D", "--defined-only", path], text=True)
        names = {line.split()[-1].split("@")[0] for line in listing.splitlines()}
        return {name for name in names if name.startswith(("hip", "__hip", "_Z24hip"))}

    for release, name in (("debian", "libamdhip64.so.5"), ("6.3", "libamdhip64.so.6")):
        missing = exports(runtimes.hip(release).library) - exports(library_path(name))
        of_other_tools = "hiprtc* hip*{Activity,Api}Callback"
        assert {name for name in missing if not matches(of_other_tools, name)} == set()
