"""Records work.c on PoCL."""

from collections import defaultdict
from pathlib import Path

import urtrace
from tests.support import compile_c, run, runtimes

MIB = 1 << 20


def record(folder, launches=6, size=MIB, value=200_000, **env):
    """The trace, and the lists of numbers that the program printed."""
    pocl = runtimes.pocl()
    program = compile_c(Path(__file__).with_name("work.c"), *pocl.flags)
    done = run([program, launches, size, value], folder, way="preload", env=pocl.env | env)
    printed = defaultdict(list)
    for name, number in map(str.split, done.stdout.splitlines()):
        printed[name].append(int(number))
    return urtrace.open(folder), printed
