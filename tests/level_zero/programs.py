"""The programs of these tests, which run on the real loader over the mock's driver."""

import re
from pathlib import Path

from tests.support import compile_c, run, runtimes

HERE = Path(__file__).parent
# The loader's validation layer then names each call that reaches it.
LOGGED = {
    "ZE_ENABLE_VALIDATION_LAYER": 1,
    "ZEL_ENABLE_LOADER_LOGGING": 1,
    "ZEL_LOADER_LOGGING_LEVEL": "trace",
    "ZEL_LOADER_LOG_CONSOLE": 1,
}


def logged_calls(done):
    return re.findall(r"\[trace\] (ze\w+)\(", done.stderr)


def plain(trace, *arguments, loader=None, env=None, **options):
    loader = loader or runtimes.level_zero()
    program = compile_c(HERE / "plain.c", *loader.flags)
    env = loader.env | {"URTRACE_MOCK": 1} | (env or {})
    return run([program, *arguments], trace, way="preload", env=env, **options)


def on_adapter(library_folder, name, env=None):
    """Variables that put Intel's adapter of this name on two mock devices."""
    return {
        "LD_LIBRARY_PATH": f"{library_folder}:{runtimes.level_zero().library.parent}",
        "UR_ADAPTERS_FORCE_LOAD": f"{library_folder}/libur_adapter_{name}.so.0",
        "URTRACE_MOCK": "opencl:2",
    } | (env or {})


def over_ur(trace, release, adapter, env=None):
    ur = runtimes.ur(release)
    program = compile_c(HERE / "over_ur.c", f"-DRELEASE={release.replace('.', '')}", *ur.flags)
    return run([program], trace, way="preload", env=on_adapter(ur.prefix / "lib", adapter, env))
