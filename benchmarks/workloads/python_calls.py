"""python_calls.py N [between]: ns a call through ctypes, from six frames of library code."""

import ctypes
import sys
import time

library = {"ask": ctypes.CDLL("libOpenCL.so.1").clGetPlatformIDs, "room": (ctypes.c_int * 64)()}
source = """
def call(depth, count):
    if depth:
        return call(depth - 1, count)
    for _ in range(count):
        ask(1, room, None)
"""
exec(compile(source, "/environment/lib/python3.11/site-packages/library/core.py", "exec"), library)
library["call"](5, 1)
if "between" in sys.argv:
    import urtrace

    with urtrace.record():
        pass
start = time.thread_time_ns()
library["call"](5, count := int(sys.argv[1]))
print((time.thread_time_ns() - start) / count)
