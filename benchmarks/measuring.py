"""Takes interleaved medians, and prints each figure beside its target."""

import contextlib
import statistics
import tempfile
from pathlib import Path

import urtrace
from tests.support import compile_c, run
from urtrace.read.source import Source

HERE = Path(__file__).resolve().parent


def workload(name, *flags):
    return compile_c(HERE / "workloads" / f"{name}.c", "-O2", *flags)


def medians(rounds, pick=statistics.median, **contenders):
    """Call each in turn, round after round, so that all see the same noise."""
    samples = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, measure in contenders.items():
            samples[name].append(measure())
    return {name: pick(values) for name, values in samples.items()}


def warm_page_cache():
    """A virtual machine may give free pages back to its host, and pay dearly to use them again.
    Writing and deleting a file just before a run brings them back."""
    with tempfile.TemporaryFile() as file:
        file.writelines([bytes(256 << 10)] * 1400)


@contextlib.contextmanager
def recorded(command, env, calls, prepare=warm_page_cache):
    """Run a command under urtrace, which must record `calls` calls. Gives output and trace."""
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder, "trace")
        prepare()
        output = run(command, trace, env=env).stdout
        opened = urtrace.open(trace)
        assert len(opened.calls) >= calls, f"{len(opened.calls)} of {calls} calls recorded"
        assert opened.losses.empty, opened.losses
        del opened
        yield output, trace


def calls_in(trace):
    return sum(chunk.visible for chunk in Source(trace).chunks.values())


def heading(text):
    print(f"\n{text}", flush=True)


def report(name, figures, value, unit, *, at_least=None, at_most=None):
    target = ""
    if at_least is not None:
        target = f"target >= {at_least:g}{unit}  {'ok' if value >= at_least else 'MISSED'}"
    if at_most is not None:
        target = f"target <= {round(at_most, 1):g}{unit}  {'ok' if value <= at_most else 'MISSED'}"
    amount = f"{value:8.{2 if value < 10 else 1}f}{unit:4}"
    print(f"  {name:30} {figures:45} {amount} {target}".rstrip(), flush=True)
