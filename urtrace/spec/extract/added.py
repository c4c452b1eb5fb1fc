"""The spec of a release that is not built in."""

import hashlib
from pathlib import Path

from msgspec.structs import replace

from urtrace.errors import UrtraceError
from urtrace.spec import codec, facts, overlay
from urtrace.spec.extract import annotated
from urtrace.spec.resolve import Resolved, resolve
from urtrace.spec.validate import validate


def from_header(header: Path) -> Resolved:
    """A header does not name its release, so the spec is named for what it holds."""
    api, found = annotated.api_of(header), annotated.extract(header)
    meanings, built_in = overlay.load(api), facts.load(api)
    if meanings.library.get("stable", True):
        # It will serve every library of the API, so an old or lone header must take nothing away.
        *_, newest = built_in.values()
        found = list({fact.name: fact for fact in (*found, *newest)}.values())
    spec, unexplained = resolve(api, "", found, meanings)
    # Nor does it say how its loader works. Another build of a known release works as that does.
    for release, known in built_in.items():
        if _functions(known) == _functions(found):
            wraps = meanings.releases.get(release, {}).get("wraps_handles", False)
            tables = spec.tables or {t.name: t.slots for t in known if isinstance(t, facts.Table)}
            spec = replace(spec, library=replace(spec.library, wraps_handles=wraps), tables=tables)
    try:
        validate(spec)
    except ValueError as error:
        raise UrtraceError(f"{header} cannot be traced: {error}") from error
    digest = hashlib.sha256(codec.encode(spec)).hexdigest()
    return Resolved(replace(spec, release=f"added-{digest[:8]}"), list(dict.fromkeys(unexplained)))


def _functions(found: list[facts.Fact]) -> set[str]:
    return {fact.name for fact in found if isinstance(fact, facts.Function)}
