import json
import sys
import textwrap
from pathlib import Path

from tests.support import compile_c, run, runtimes, urtrace

HERE = Path(__file__).parent
SYCL = """
import dpctl, dpctl.memory
queue, kept = dpctl.SyclQueue("opencl:cpu"), []
for _ in range(3):
    try:
        kept.append(dpctl.memory.MemoryUSMDevice(1 << 20, queue=queue))
        print("ok")
    except dpctl.memory.USMAllocationError:
        print("failed")
"""


def opencl(name):
    return compile_c(HERE / f"{name}.c", "-g", "-pthread", *runtimes.pocl().flags)


def buffers(trace, *steps, way="preload", check=True, **variables):
    env = runtimes.pocl().env | {f"URTRACE_{k.upper()}": v for k, v in variables.items()}
    return run([opencl("buffers"), *steps], trace, way=way, env=env, check=check)


def hip(trace, **variables):
    program = compile_c(HERE / "hip.c", *runtimes.hip("debian").flags)
    env = {f"URTRACE_{k.upper()}": v for k, v in variables.items()} | {"URTRACE_MOCK": "1"}
    return run([program], trace, way="preload", env=env).stdout.splitlines()


def python(source, trace=None, **options):
    return run([sys.executable, "-c", textwrap.dedent(source)], trace, **options)


def written(path, source):
    path.write_text("from urtrace import mock\n" + textwrap.dedent(source))
    return path


def logged(trace):
    return [json.loads(line) for line in urtrace("log", "--json", trace).stdout.splitlines()]
