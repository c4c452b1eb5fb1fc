"""The specs, sources, binaries and logs that a trace stores once."""

import functools
import re

from urtrace.errors import UrtraceError
from urtrace.read.files import Files
from urtrace.spec import codec
from urtrace.spec.model import Spec

MAX_CONTENT = 1 << 30
MAX_SPEC = 16 << 20
HASH = re.compile("[0-9a-f]{32}")


class Contents:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._specs: dict[str, Spec] = {}

    def read(self, digest: str, limit: int = MAX_CONTENT) -> bytes:
        if not HASH.fullmatch(digest):
            raise UrtraceError(f"{digest!r} is not a content hash")
        if (data := self._files.read(f"contents/{digest}", limit)) is None:
            raise UrtraceError(f"the trace's content {digest} is missing")
        return data

    def spec(self, digest: str) -> Spec | None:
        """None if it is missing or damaged."""
        if digest not in self._specs:
            try:
                self._specs[digest] = _decode(self.read(digest, MAX_SPEC))
            except UrtraceError:
                return None
        return self._specs[digest]


@functools.lru_cache(16)
def _decode(packed: bytes) -> Spec:
    return codec.decode(packed)
