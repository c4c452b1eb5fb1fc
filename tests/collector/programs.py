"""The programs of these tests. Each makes a known number of marker calls."""

from pathlib import Path

import urtrace
from tests.support import compile_c, run, runtimes

HERE = Path(__file__).parent
_COMMON = ("-O1", "-g", "-pthread", f"-I{HERE}")


def on_pocl(source, *flags):
    return compile_c(HERE / source, *_COMMON, "-lOpenCL", *flags)


def stand_in():
    """An OpenCL library that runs the program's code in mid-call, as no real one does on cue."""
    flags = ("-O1", "-shared", "-fPIC", "-fexceptions", "-Wl,-soname,libOpenCL.so.1")
    return compile_c(HERE / "stand_in.c", *flags, name="libOpenCL.so.1")


def on_stand_in(source, *flags, compiler="cc"):
    library = stand_in()
    linked = (str(library), f"-Wl,-rpath,{library.parent}", "-Wl,-z,lazy")
    return compile_c(HERE / source, *_COMMON, *linked, *flags, compiler=compiler)


def markers(trace):
    return int((trace.args("clGetPlatformInfo")["param_value_size"] == 77).sum())


def unreturned(trace):
    return list(trace.calls["function"][trace.calls["duration_ns"].isna()])


def lost(trace):
    return int(trace.losses["count"].sum())


def traced_like_bare(command, path, way="preload", env=None, **options):
    """Run bare and traced, check that the program did the same, and open the trace."""
    env = runtimes.pocl().env | (env or {})
    bare = run(command, env=env, check=False, **options)
    traced = run(command, path, way=way, env=env, check=False, **options)
    assert (traced.returncode, traced.stdout) == (bare.returncode, bare.stdout), traced.stderr
    assert bare.returncode not in (2, 90, 91), "the program itself failed"
    return urtrace.open(path)
