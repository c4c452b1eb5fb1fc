"""How a program coped with one failure, judged against its run without it."""

import re
import signal
from collections import Counter
from typing import NamedTuple

from urtrace.sweep.conduct import Conduct, Point
from urtrace.sweep.trial import Ending

OUTCOMES = ("crashed", "hung", "leaked", "ignored", "handled", "unreached")  # the worst first
CRASHED, HUNG, LEAKED, IGNORED, HANDLED, UNREACHED = OUTCOMES
_FATAL = (signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGILL, signal.SIGFPE)
_COMPLAINT = re.compile(
    r"err|fail|warn|cannot|can't|could not|couldn't|unable|except|out.of|skip|retry|fall(ing )?back"
    r"|unavailable|not (available|found|supported)",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"0x[0-9a-f]+|\d+")
_LONGEST_QUOTE = 120


class Run(NamedTuple):
    ending: Ending
    conduct: Conduct


def death(ending: Ending) -> tuple[str, str] | None:
    if ending.status is None:
        return HUNG, f"killed after {ending.seconds:.1f} s"
    # A shell between us and the program reports its death as 128 + N.
    if ending.status < 0 or ending.status - 128 in _FATAL:
        number = -ending.status if ending.status < 0 else ending.status - 128
        last = ending.stderr.decode(errors="backslashreplace").strip().rpartition("\n")[2].strip()
        said = f": {last[:_LONGEST_QUOTE]}" if number == signal.SIGABRT and last else ""
        return CRASHED, f"{signal.strsignal(number)}{said}"
    return None


def judge(point: Point, run: Run, first: Run) -> tuple[str, str]:
    """The outcome of a run that ended by itself, and the evidence for it."""
    if not run.conduct.was_injected:
        refusal = re.search(rb"urtrace: (no fault .*)", run.ending.stderr)
        return UNREACHED, refusal[1].decode(errors="replace") if refusal else "not called this time"
    if not (reaction := _reaction(point, run, first)):
        changed = _new_lines(run.ending.stdout, first.ending.stdout)
        return IGNORED, "went on as if it had worked" + ", and printed other text" * bool(changed)
    if leaks := run.conduct.leaks - first.conduct.leaks - _not_released(point):
        left = ", ".join(f"{count} {kind}" for kind, count in sorted(leaks.items()))
        return LEAKED, f"left {left}; {reaction}"
    return HANDLED, reaction


def _reaction(point: Point, run: Run, first: Run) -> str:
    said = _new_lines(run.ending.stderr, first.ending.stderr)
    printed = _new_lines(run.ending.stdout, first.ending.stdout)
    complaints = [line for line in printed + said if _COMPLAINT.search(line)] or said
    signs = [f"exit status {run.ending.status}"] * (run.ending.status != first.ending.status)
    if signs := signs + [f'said "{line[:_LONGEST_QUOTE]}"' for line in complaints[-1:]]:
        return ", ".join(signs)
    points, usual = run.conduct.points.keys(), first.conduct.points.keys()
    # To leave calls out, say nothing and print another answer is to swallow the failure.
    if points - usual or (usual - points and not printed):
        return "took another path"
    key = point.signature.name, point.key
    return "tried again" * (run.conduct.calls - first.conduct.calls == Counter([key]))


def _new_lines(output: bytes, before: bytes) -> list[str]:
    """Times and addresses differ from run to run, so numbers do not count."""
    old = set(_NUMBER.sub("0", before.decode(errors="backslashreplace")).splitlines())
    lines = output.decode(errors="backslashreplace").splitlines()
    return [
        " ".join(line.split())
        for line in lines
        if line.strip() and _NUMBER.sub("0", line) not in old
    ]


def _not_released(point: Point) -> Counter[str]:
    """A program can do nothing about an object whose release fails."""
    handles, parameters = point.signature.spec.handles, point.signature.function.parameters
    released = (p.shape for p in parameters if p.effect in {"releases", "destroys"})
    types = (getattr(getattr(shape, "target", shape), "type", "") for shape in released)
    return Counter(handles[name].kind for name in types if name in handles)
