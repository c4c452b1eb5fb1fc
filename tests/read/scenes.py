"""Records the scenes of scenes.c on PoCL."""

from pathlib import Path

import urtrace
from tests.support import compile_c, run, runtimes

INCLUDE = Path(urtrace.__file__).parent / "_native" / "include"


def scene_command(*arguments):
    source = Path(__file__).with_name("scenes.c")
    return [compile_c(source, f"-I{INCLUDE}", *runtimes.pocl().flags), *arguments]


def record(path, *arguments, **env):
    """The trace, and what the program printed."""
    environment = runtimes.pocl().env | env
    done = run(scene_command(*arguments), path, env=environment, check=arguments[0] != "killed")
    return urtrace.open(path), done.stdout


def losses(trace):
    return dict(zip(trace.losses["cause"], trace.losses["count"], strict=True))


def read_everything(path):
    trace = urtrace.open(path)
    for table in "handles", "translations", "losses", "processes", "ranges", "contents":
        getattr(trace, table)
    rows = sum(len(trace.args(name)) for name in trace.calls["function"].cat.categories)
    assert rows == len(trace.calls)
    return trace
