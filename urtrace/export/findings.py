"""The findings of `urtrace check`, as text or JSON."""

import json
from collections import Counter
from collections.abc import Iterator

from urtrace.analysis.amounts import counted
from urtrace.analysis.finding import ERROR, Finding
from urtrace.analysis.findings import Report
from urtrace.export.scalars import printable

_OF_A_RULE = 5
_LOG_LINES = 20


def report_text(report: Report, everything: bool) -> str:
    lines: list[str] = []
    seen: Counter[str] = Counter()
    for finding in report.findings:
        seen[finding.rule] += 1
        if everything or seen[finding.rule] <= _OF_A_RULE:
            lines += _lines(finding, everything)
    for rule, count in seen.items():
        if count > _OF_A_RULE and not everything:
            lines.append(f"and {count - _OF_A_RULE:,} more of {rule}: see `urtrace check --all`")
    errors, warnings = _counts(report)
    lines += [*report.unchecked, f"{counted(errors, 'error')}, {counted(warnings, 'warning')}"]
    return "\n".join(map(printable, lines))


def report_json(report: Report) -> str:
    errors, warnings = _counts(report)
    findings = [finding._asdict() for finding in report.findings]
    whole = {"errors": errors, "warnings": warnings, "findings": findings}
    return json.dumps(whole | {"unchecked": report.unchecked}, indent=2)


def _counts(report: Report) -> tuple[int, int]:
    errors = sum(finding.severity == ERROR for finding in report.findings)
    return errors, len(report.findings) - errors


def _lines(finding: Finding, everything: bool) -> Iterator[str]:
    yield f"{finding.severity}[{finding.rule}]: {finding.message}"
    log = (finding.detail or "").expandtabs().splitlines()
    yield from (f"  | {line}" for line in log[: None if everything else _LOG_LINES])
    if len(log) > _LOG_LINES and not everything:
        yield f"  | and {counted(len(log) - _LOG_LINES, 'more line')}: see `urtrace check --all`"
    yield f"  fix: {finding.advice}"
    yield ""
