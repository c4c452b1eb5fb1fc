"""What a process's function numbers stand for."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from urtrace.read.arrays import Array
from urtrace.read.contents import Contents
from urtrace.read.process import Process, number
from urtrace.spec import layout
from urtrace.spec.model import Function, Library, Spec

LATE_RETURN = -1
UNKNOWN = -2
NUMBERS = 1 << 14
MARKS_API = "urtrace"


@dataclass(frozen=True, eq=False)
class Signature:
    """A function of one release at one layer."""

    api: str
    function: Function
    spec: Spec
    raw: bool = False

    @property
    def name(self) -> str:
        return self.function.name

    @cached_property
    def inputs(self) -> layout.Part:
        return layout.inputs(self.function, self.spec)

    @cached_property
    def outputs(self) -> layout.Part:
        return layout.outputs(self.function, self.spec)


class Catalog:
    """Numbers every signature of a trace. Processes with the same specs share them."""

    def __init__(self, contents: Contents) -> None:
        self.signatures: list[Signature] = []
        self._contents = contents
        self._first: dict[tuple[str, ...], int] = {}
        self._tables: dict[tuple[str, ...], Array] = {}

    @property
    def has_layers(self) -> bool:
        """Whether a call can be made beneath one of another API."""
        return len({api for api, *_ in self._first} - {MARKS_API}) > 1

    def table(self, process: Process) -> Array:
        """The signature for each function number. The last entry is for every higher number."""
        specs, raws = process.notes.get("spec", []), process.notes.get("raw", [])
        entries = [self._spec_entry(note, process) for note in specs]
        # A process's file comes before its specs, so one that is missing may be there next time.
        key = (*compress(specs, entries), "", *raws)
        if key not in self._tables:
            known = [entry for entry in entries + [self._raw_entry(n) for n in raws] if entry]
            table = np.full(NUMBERS, UNKNOWN, np.intp)
            for at, first, count in known:
                table[at : at + count] = np.arange(first, first + count)[: NUMBERS - at]
            table[0] = LATE_RETURN
            end = max((at + count for at, _, count in known), default=0)
            self._tables[key] = table[: end + 2].copy()
        return self._tables[key]

    def _spec_entry(self, note: str, process: Process) -> tuple[int, int, int] | None:
        at, (api, digest) = _fields(note, 2)
        if at is None or not (spec := self._contents.spec(digest)):
            return None
        if api != MARKS_API:
            process.releases[api] = spec.release
        if (api, digest) not in self._first:
            self._first[api, digest] = len(self.signatures)
            self.signatures += (Signature(api, function, spec) for function in spec.functions)
        return at, self._first[api, digest], len(spec.functions)

    def _raw_entry(self, note: str) -> tuple[int, int, int] | None:
        at, (api, status, name) = _fields(note, 3)
        if at is None or not name:
            return None
        if (api, status, name) not in self._first:
            self._first[api, status, name] = len(self.signatures)
            function = layout.raw_function(name, status == "1")
            # An unknown extension of a known API still has that API's status codes.
            specs = (signature.spec for signature in self.signatures if signature.api == api)
            spec = next(specs, Spec(api, "unknown", Library("", ()), ()))
            self.signatures.append(Signature(api, function, spec, raw=True))
        return at, self._first[api, status, name], 1


def _fields(note: str, count: int) -> tuple[int | None, list[str]]:
    first, *rest = note.split(" ")
    at = number(first)
    return (at, rest) if at and at < NUMBERS and len(rest) == count else (None, [""] * count)
