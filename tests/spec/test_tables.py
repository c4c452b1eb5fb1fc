"""Unified Runtime's tables and handle wrapping, against each real loader over a fake adapter."""

import pytest

from tests.spec.specs import calls, spec_of
from tests.support import compile_c, run, runtimes

FIRST = 1000  # above every real status

CALLER = r"""
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#define ZEROS 0L, 0L, 0L, 0L
int urLoaderInit(int, void *), urAdapterGet(int, void **, int *);
int main(int argc, char **argv) {
  if (urLoaderInit(0, 0)) return 1;
  if (argc == 1) {
    void *adapter = 0;
    if (urAdapterGet(1, &adapter, 0)) return 1;
    puts(strcmp((char *)adapter + 8, "the adapter") ? "wrapped" : "own");
  }
  for (int i = 1; i < argc; i++) {
    int (*function)() = dlsym(RTLD_DEFAULT, argv[i]);
    printf("%d\n", function(ZEROS, ZEROS, ZEROS, ZEROS, ZEROS, ZEROS));
  }
}
"""
OWN_HANDLE = """
static struct { void *table; char name[16]; } adapter = {0, "the adapter"};
static int get(int room, void **adapters, int *count) {
  if (!room) return %d;
  *adapters = &adapter;
  return 0;
}
"""


def adapter(spec, slots):
    """Each slot returns its own number."""
    number = {name: FIRST + i for i, name in enumerate(slots)}
    lines = [OWN_HANDLE % number["urAdapterGet"]]
    lines += [f"static int slot_{name}(void) {{ return {number[name]}; }}" for name in slots]
    for getter, names in spec.tables.items():
        stubs = [{"urAdapterGet": "get", "": "0"}.get(name, f"slot_{name}") for name in names]
        fill = "".join(f"table[{i}] = {stub};" for i, stub in enumerate(stubs))
        lines.append(f"int {getter}(int version, void **table) {{ {fill} return 0; }}")
    return compile_c("\n".join(lines), "-O0", "-shared", "-fPIC", name="libur_adapter_fake.so")


@pytest.mark.parametrize("release", runtimes.UR_RELEASES)
def test_loader_agrees(release):
    spec, runtime = spec_of("ur", release), runtimes.ur(release)
    slots = [name for names in spec.tables.values() for name in names if name]
    in_loader = {n for n in calls(spec) if n.startswith(("urLoader", "urDeviceGetSelected"))}
    assert set(slots) == set(calls(spec)) - in_loader

    caller = compile_c(CALLER, "-std=gnu11", "-D_GNU_SOURCE", *runtime.flags)
    env = runtime.env | {"UR_ADAPTERS_FORCE_LOAD": str(adapter(spec, slots))}
    reached = run([caller, *slots], env=env).stdout.split()
    assert dict(zip(slots, reached, strict=True)) == {
        n: f"{FIRST + i}" for i, n in enumerate(slots)
    }

    handle = run([caller], env=env | {"UR_ENABLE_LOADER_INTERCEPT": "1"}).stdout.strip()
    assert handle == ("wrapped" if spec.library.wraps_handles else "own")
