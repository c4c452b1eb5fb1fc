"""How a function may really fail, by its API's own documentation."""

import json
from functools import cache
from pathlib import Path

from urtrace.spec import model, overlay

LISTS = Path(__file__).parent / "data" / "errors.json"


def errors_of(function: model.Function, spec: model.Spec) -> list[str]:
    """Those that this release has, the likeliest first. Empty if the function cannot fail."""
    if not function.status or not spec.status:
        returns = function.returns.shape if function.returns else None
        is_pointer = isinstance(returns, model.Handle | model.EntryPoint)
        return ["NULL"] if is_pointer and not function.name.startswith("__") else []
    known = spec.enums[spec.status].values
    listed = [name for name in _lists().get(function.name, "").split() if name in known]
    said = overlay.load(spec.api).failures
    likely = [name for name in said.likely.split() if name in listed]
    return list(dict.fromkeys(likely + listed)) or [said.otherwise]


@cache
def _lists() -> dict[str, str]:
    lists: dict[str, str] = json.loads(LISTS.read_text())
    return lists
