"""Records the scenes of opencl.c, ur.c and hip.c."""

from pathlib import Path

import urtrace
from tests.support import compile_c, run, runtimes
from tests.support.hanging import kill_inside

MOCK = {"URTRACE_MOCK": "1"}
HANGS_IN = {
    "user_event": "clWaitForEvents",
    "gated_queue": "clFinish",
    "killed_waiting": "clFinish",
}


def record(folder, api, scene, faulty=True, *, mock=False, **env):
    runtime = {"opencl": runtimes.pocl, "ur": lambda: runtimes.ur("2026.1"), "hip": runtimes.hip}
    runtime = runtime[api]()
    program = compile_c(Path(__file__).with_name(f"{api}.c"), "-g", "-w", *runtime.flags)
    env = runtime.env | (MOCK if mock or api == "hip" else {}) | env
    command = [program, scene, int(faulty)]
    if faulty and scene in HANGS_IN:
        kill_inside(HANGS_IN[scene], command, folder, env)
    else:
        run(command, folder, way="preload", env=env, check=False)
    trace = urtrace.open(folder)
    assert len(trace.calls)
    return trace


def errors(trace):
    return trace.findings().query("severity == 'error'")
