"""The spec of a Unified Runtime release that is not built in."""

import hashlib
from pathlib import Path

from msgspec.structs import replace

from urtrace.errors import UrtraceError
from urtrace.spec import codec, overlay
from urtrace.spec.extract import ur
from urtrace.spec.resolve import Resolved, resolve
from urtrace.spec.validate import validate


def from_header(header: Path) -> Resolved:
    """A header does not name its release, so the spec is named for what it holds."""
    spec, unexplained = resolve("ur", "", ur.extract(header), overlay.load("ur"))
    try:
        validate(spec)
    except ValueError as error:
        raise UrtraceError(f"{header} cannot be traced: {error}") from error
    digest = hashlib.sha256(codec.encode(spec)).hexdigest()
    return Resolved(replace(spec, release=f"added-{digest[:8]}"), list(dict.fromkeys(unexplained)))
