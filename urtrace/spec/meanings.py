"""The meaning of each parameter and field: its annotations, then the overlay's rules in order."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from urtrace.spec.facts import Member
from urtrace.spec.overlay import Meaning, Rule, matches


def meaning_of(owner: str, members: Sequence[Member], index: int, rules: Sequence[Rule]) -> Meaning:
    member = members[index]
    path, c_type = f"{owner}.{member.name}", member.type.replace(" ", "-")
    siblings = {m.name: m.name for m in members}
    if index > 0:
        siblings["previous"] = members[index - 1].name
    if index + 1 < len(members):
        siblings["next"] = members[index + 1].name
    stated = [rule for rule in rules if matches(rule.on, path) and matches(rule.type, c_type)]
    annotated = _annotated(member.notes)
    if annotated.count:  # the header knows a list from a single value better than a pattern does
        stated = [replace(rule, count=None) if rule.count == 1 else rule for rule in stated]
    meaning = Meaning()
    for statement in (annotated, *stated):
        try:
            meaning = meaning.updated(_bound(statement, siblings))
        except KeyError:
            continue  # so that one pattern can cover functions that name their counts differently
    return meaning


def _bound(meaning: Meaning, siblings: dict[str, str]) -> Meaning:
    """With each sibling by its own name. One that is not there raises KeyError."""
    limits = tuple(siblings[n] if isinstance(n, str) else n for n in meaning.limits)
    return replace(
        meaning,
        count=None if meaning.count is None else limits,
        each=meaning.each and _bound(meaning.each, siblings),
        select=meaning.select and siblings[meaning.select],
        size=meaning.size and siblings[meaning.size],
        named_by=meaning.named_by and siblings[meaning.named_by],
    )


def _annotated(notes: str) -> Meaning:
    meaning = Meaning()
    for word, arguments in re.findall(r"\[([\w,]+)(?:\(([^)]*)\))?\]", notes):
        match word, *arguments.split(","):
            case ("in" | "out") as direction, _:
                meaning = replace(meaning, direction=direction)
            case "in,out", _:
                meaning = replace(meaning, direction="inout")
            case "range", "0", count:
                meaning = replace(meaning, count=count.strip("*`"))
            case "typename", query, size:
                meaning = replace(meaning, select=query, count=size)
            case "tagged_by", tag:
                meaning = replace(meaning, select=tag)
            case "alloc", _:
                meaning = replace(meaning, effect="creates")
            case ("retain" | "release") as verb, _:
                meaning = replace(meaning, effect=f"{verb}s")
    return meaning
