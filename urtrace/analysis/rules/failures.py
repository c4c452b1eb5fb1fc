"""Calls that failed, other than those that only asked what the runtime can do."""

from collections.abc import Iterator

import numpy as np

from urtrace.analysis import roles
from urtrace.analysis.finding import ERROR, Finding, Tally
from urtrace.analysis.rules.build_logs import BuildLogs
from urtrace.analysis.scan import Scan
from urtrace.read import names
from urtrace.read.arrays import NONE, Array, split_by
from urtrace.read.signatures import Signature
from urtrace.spec import overlay
from urtrace.spec.model import EnumType
from urtrace.spec.overlay import Severity

_QUERY = r"\w*(Get|Is[A-Z]|Query|Can[A-Z]|Select|Suggest|Supports?)\w*"
_BAD_OBJECT = (
    r"\w+_INVALID_(CONTEXT|(COMMAND_)?QUEUE|MEM_OBJECT|SAMPLER|PROGRAM|KERNEL|EVENT|NULL_HANDLE)"
    r"|hipErrorInvalid(Resource)?Handle"
)
_UNSUPPORTED = r"\w+(UNSUPPORTED_\w+|NotSupported)"

# These come after the overlays' rules, and before those that they mark `unless_query`.
_QUERIES = (
    Severity(r"\w+(Alloc|Pointer)\w*(Info|Attribute)\w*", r"\w+"),  # is this pointer yours?
    Severity(_QUERY, _BAD_OBJECT + r"|\w*(OUT_OF_|OutOf)\w+", "error"),
    Severity(_QUERY, r"\w+"),
)
_ADVICE = {
    r"\w*(BUILD|COMPILE|LINK)\w*FAILURE|\w+_EXECUTABLE": "Correct the source or the options.",
    r"\w*(OUT_OF_|OutOf|ALLOCATION_FAILURE)\w*": "Use less memory: `trace.peak_memory()` shows it.",
    r"\w*WORK_(GROUP|ITEM)_SIZE": "Use a local size that divides the global one and is in range.",
    r"\w*KERNEL_ARGS?": "Set every argument of the kernel before it is launched.",
    _UNSUPPORTED: "Ask whether the device supports this, or make sure that there is a fallback.",
    r".*": "Find the call's arguments with `urtrace log`, and handle its result.",
}


def severity(function: str, result: str) -> str | None:
    if not roles.is_error(result):
        return None
    stated = [rule for said in overlay.every().values() for rule in said.severities]
    for rule in (*(rule for rule in stated if not rule.unless_query), *_QUERIES, *stated):
        if roles.matches(rule.on, function) and roles.matches(rule.results, result):
            return rule.level
    return ERROR


class Failures:
    def __init__(self) -> None:
        self._tally, self._logs = Tally(), BuildLogs()

    def add(self, scan: Scan) -> None:
        frame = scan.frame
        failed = np.flatnonzero(frame.failed & scan.own & ~scan.explained)
        self._logs.add(scan, failed)
        for number, which in split_by(frame.signature[failed]):
            signature, rows = frame.signatures[number], failed[which]
            statuses = frame.statuses(rows)
            for status in np.unique(statuses).tolist():
                result = _result(signature, status)
                if severity(signature.name, result):
                    self._count(scan, rows[statuses == status], result)
        for group in self._tally:
            group.note = self._logs.of(group.call.id) or ""

    def findings(self) -> Iterator[Finding]:
        for group in self._tally:
            result = group.label.partition(" ")[0]
            on = f" on {group.made}" if group.object else ""
            message = f"{group.call} failed with {result}{on}.{group.times}"
            advice = next(text for case, text in _ADVICE.items() if roles.matches(case, result))
            level = severity(group.call.function, result) or ERROR
            yield group.finding("failed-call", level, message, advice, group.note or None)

    def _count(self, scan: Scan, rows: Array, result: str) -> None:
        objects = _objects(scan, rows)
        if roles.builds(scan.signature(rows[0])):  # each source has a log of its own
            sources = self._logs.sources(scan, objects)
            self._tally.add(
                scan, rows, objects, by=[sources], label=lambda at: f"{result} {sources[at]}"
            )
        else:
            self._tally.add(scan, rows, objects, label=lambda _: result)


def _objects(scan: Scan, rows: Array) -> Array:
    """What each call is about: the last of these kinds that it takes, else its first handle."""
    mentions, by_row = scan.mentions, np.full(len(scan.frame), NONE)
    which = np.flatnonzero(np.isin(mentions.row, rows) & (scan.found >= 0))[::-1]
    by_row[mentions.row[which]] = scan.found[which]
    for kind in "buffer", "program", "kernel":
        chosen = which[scan.types.of_kinds(kind)[mentions.type[which]]]
        by_row[mentions.row[chosen]] = scan.found[chosen]
    found: Array = by_row[rows]
    return found


def _result(signature: Signature, status: int) -> str:
    spec = signature.spec
    return names.enum_namer(spec.enums[spec.status] if spec.status else EnumType(4, {}))(status)
