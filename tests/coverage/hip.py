"""A fake HIP runtime, and programs with real device code."""

from functools import cache
from pathlib import Path

from tests.spec.specs import spec_of
from tests.support import compile_c

HERE = Path(__file__).parent
SHARED = ("-shared", "-fPIC")
TARGETS = ("--offload-arch=gfx900", "--offload-arch=gfx906")

# As rocprofiler-register does it: the tables go to the one library that the variable names.
REGISTER = """
#include <dlfcn.h>
#include <stdlib.h>
int rocprofiler_register_library_api_table(const char *name, void *import, unsigned version,
                                           void **tables, long count, void *id) {
  const char *tool = getenv("ROCPROFILER_REGISTER_LIBRARY");
  if (!tool) return 1;
  int (*receive)() = dlsym(dlopen(tool, RTLD_LAZY | RTLD_GLOBAL), "rocprofiler_set_api_table");
  return receive(name, (long)version, 0L, tables, count);
}
"""


@cache
def fake_runtime():
    slot = spec_of("hip").tables["hip"].index("hipGetDeviceCount")
    register = compile_c(REGISTER, *SHARED, name="librocprofiler-register.so")
    flags = (*SHARED, "-O0", f"-DCOUNT_SLOT={slot}", register)
    return compile_c(HERE / "fake_hip.c", *flags, name="libamdhip64.so.7")


def compile_kernels(*flags):
    """kernels.hip, by clang. `flags` name a runtime to link, or ask for device code alone."""
    source = f'#include "{HERE / "kernels.hip"}"\n// {(HERE / "kernels.hip").stat().st_mtime_ns}'
    options = ("-nogpulib", "-nogpuinc", "-fhip-new-launch-api", "-D__HIP_PLATFORM_AMD__", "-g0")
    options += ("-Wl,--allow-shlib-undefined",) * ("--cuda-device-only" not in flags)
    return compile_c(source, *options, *flags, compiler="clang++", suffix=".hip")
