from pathlib import Path

import urtrace
from tests.support import compile_c, runtimes


def program(name):
    flags = runtimes.pocl().flags if name == "ticks" else ()
    return compile_c(Path(__file__).with_name(f"{name}.c"), *flags)


def ticks_in(trace):
    return int((urtrace.open(trace).calls["function"] == "clGetPlatformInfo").sum())


def assert_refused(done, words, status=2):
    assert (done.returncode, done.stdout) == (status, "")
    assert done.stderr.startswith("urtrace: ")
    assert done.stderr.count("\n") == 1
    assert words in done.stderr
