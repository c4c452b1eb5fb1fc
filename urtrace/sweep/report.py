"""The results of a sweep, as text or JSON."""

import json
from collections import Counter
from collections.abc import Iterator

from urtrace.export.scalars import printable
from urtrace.sweep.sweeper import Result
from urtrace.sweep.verdict import OUTCOMES


def as_json(results: list[Result]) -> str:
    rows = [result._asdict() for result in _worst_first(results)]
    return json.dumps([{k: v for k, v in row.items() if k != "order"} for row in rows], indent=2)


def as_text(results: list[Result]) -> str:
    return "\n".join(map(printable, _lines(results)))


def _lines(results: list[Result]) -> Iterator[str]:
    for result in _worst_first(results):
        yield f"{result.outcome:9} {result.function} at {result.place} -> {result.error}"
        yield f"          {result.evidence}"
        yield f"          {result.reproduce}"
    counts = Counter(result.outcome for result in results)
    tally = ", ".join(f"{counts[outcome]:,} {outcome}" for outcome in OUTCOMES if counts[outcome])
    yield from ("", f"{len(results):,} tried: {tally}")


def _worst_first(results: list[Result]) -> list[Result]:
    return sorted(results, key=lambda result: (OUTCOMES.index(result.outcome), result.order))
