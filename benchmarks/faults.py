"""What a Python callback costs, and what the functions without one pay for it."""

import functools
import resource
import tempfile
from pathlib import Path

from benchmarks.measuring import heading, medians, report, workload
from tests.support import run, runtimes

PLUGINS = {
    "callback on another function": 'mock.before("clFlush", print)',
    "before, reads an argument": 'mock.before("clSetKernelArg", lambda call: call.arg_size)',
    "after, reads the result": 'mock.after("clSetKernelArg", lambda call: call.result)',
    "replace, calls the original": 'mock.replace("clSetKernelArg", lambda call: call.original())',
}


def faults(_lttng, count, rounds):
    heading("Callbacks and faults: ns of CPU time added to a recorded clSetKernelArg")
    pocl = runtimes.pocl()
    program, calls = workload("cl_calls", *pocl.flags), max(1, count // 2)

    def seconds(trace, env, times):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        run([program, "setarg", times], trace, env=env)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])

    def cost(plugin=None, inject=""):
        with tempfile.TemporaryDirectory() as folder:
            env = pocl.env | {"URTRACE_INJECT": inject}
            if plugin:
                env["URTRACE_PLUGIN"] = Path(folder, "plugin.py")
                env["URTRACE_PLUGIN"].write_text(f"from urtrace import mock\n{plugin}\n")
            return (
                (seconds(f"{folder}/a", env, calls) - seconds(f"{folder}/b", env, 1)) / calls * 1e9
            )

    contenders = {name: functools.partial(cost, plugin) for name, plugin in PLUGINS.items()}
    contenders["a fault that is not due"] = functools.partial(cost, inject="clSetKernelArg=-5@0%")
    ns = medians(rounds, recorded=cost, **contenders)
    for name in contenders:
        most = 3000 if "clSetKernelArg" in PLUGINS.get(name, "") else None
        figures = f"recorded {ns['recorded']:.0f}, with it {ns[name]:.0f}"
        report(name, figures, ns[name] - ns["recorded"], " ns", at_most=most)
