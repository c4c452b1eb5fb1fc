"""Makes the trace of a job from copies of a real one."""

import dataclasses
import os
import shutil

from urtrace.read import process
from urtrace.read.source import Source


def generate(template, job, ranks, *, per_host=8, shift_ns=lambda host: host * 1009, error_us=None):
    """Each rank is the template's one process. Its calls are hard links, so they take no room."""
    [original] = Source(template).processes
    for folder in ("processes", "calls", "live"):
        (job / folder).mkdir(parents=True)
    shutil.copy(template / "urtrace.json", job)
    shutil.copytree(template / "contents", job / "contents")
    for rank in range(ranks):
        host = rank // per_host
        env = [f"SLURM_PROCID={rank}"]
        if error_us and error_us(host) is not None:
            env.append(f"URTRACE_CLOCK_ERROR_US={error_us(host)}")
        copy = dataclasses.replace(
            original,
            name=f"node{host}-{rank:05}",
            pid=1000 + rank % per_host,
            clock_offset=original.clock_offset + shift_ns(host),
            notes=original.notes | {"host": [f"node{host}"], "boot": [str(host)], "env": env},
        )
        (job / "processes" / copy.name).write_bytes(process.encode(copy))
        for path in [*template.glob("calls/*"), *template.glob("live/*")]:
            os.link(path, job / path.parent.name / path.name.replace(original.name, copy.name))
    return job
