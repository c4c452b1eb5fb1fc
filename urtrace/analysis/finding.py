"""What a rule reports, and how like cases are counted as one."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from urtrace.analysis.scan import Call, Scan
from urtrace.read.arrays import NONE, Array, lookup, mix
from urtrace.read.keys import first_of

ERROR, WARNING = "error", "warning"
_LARGEST_SUM = np.iinfo(np.int64).max  # which millions of copies of size -1 would pass


class Finding(NamedTuple):
    """The call and the object are the first of `count` like cases. The costs are of them all."""

    rule: str
    severity: str
    call: int
    message: str
    advice: str
    cases: int
    function: str
    site: str | None
    process: int
    time_ns: int
    object: str | None
    created_by: int | None
    created_site: str | None
    cost_ns: int | None
    bytes: int | None
    detail: str | None


@dataclass
class Group:
    call: Call
    object: str | None = None
    creation: Call | None = None
    label: str = ""  # what the cases share, besides their functions and sites
    note: str = ""  # about the first case
    count: int = 0
    cost_ns: int = 0
    bytes: int = 0

    @property
    def made(self) -> str:
        return f"{self.object}, made by {self.creation}" if self.creation else str(self.object)

    @property
    def times(self) -> str:
        return f" This happened {self.count:,} times." if self.count > 1 else ""

    def finding(
        self, rule: str, severity: str, message: str, advice: str, detail: str | None = None
    ) -> Finding:
        call, creation, size = self.call, self.creation, min(self.bytes, _LARGEST_SUM)
        return Finding(
            rule, severity, call.id, message, advice, self.count, call.function, call.site,
            call.process, call.time_ns, self.object, creation.id if creation else None,
            creation.site if creation else None, self.cost_ns or None, size or None, detail,
        )  # fmt: skip


def _blank(_: int) -> str:
    return ""


class Tally:
    """Groups cases by the function and site of the call, and of the call that made the object.
    Its groups hold only names and sums, so those of two parts of a trace merge."""

    def __init__(self) -> None:
        self.groups: dict[tuple[str | None, ...], Group] = {}

    def __iter__(self) -> Iterator[Group]:
        return iter(self.groups.values())

    def add(
        self,
        scan: Scan,
        rows: Array | None,
        handles: Array | None = None,
        *,
        by: Sequence[Array] = (),
        label: Callable[[int], str] = _blank,
        note: Callable[[int], str] = _blank,
        count: Array | int = 1,
        cost: Array | int = 0,
        size: Array | int = 0,
    ) -> None:
        """With no `rows`, a case's call is the one that made its object. Cases that are equal in
        `by` must have one `label`. `label` and `note` take a case's position."""
        if handles is None:
            handles = np.full(0 if rows is None else len(rows), NONE)
        if not len(handles):
            return
        keys = mix(lookup(scan.ledger.maker, handles), lookup(scan.ledger.site, handles), *by)
        if rows is not None:
            keys = mix(keys, scan.frame.signature[rows], scan.site[rows])
        order = np.argsort(
            scan.table["created_by"][handles] if rows is None else rows, kind="stable"
        )
        first = np.empty_like(order)
        first[order] = order[first_of(keys[order])]
        sums = np.zeros((3, len(first)), np.int64)
        for column, values in zip(sums, (count, cost, size), strict=True):
            np.add.at(column, first, values)
        for at in np.flatnonzero(first == np.arange(len(first))).tolist():
            handle = int(handles[at])
            creation = scan.creation(handle) if handle >= 0 else None
            call = creation if rows is None else scan.call(int(rows[at]))
            if call:
                name = scan.name(handle) if handle >= 0 else None
                self.merge(Group(call, name, creation, label(at), note(at), *sums[:, at].tolist()))

    def merge(self, group: Group) -> None:
        call, made = group.call, group.creation
        key = call.function, call.site, group.label, *((made.function, made.site) if made else ())
        if old := self.groups.get(key):
            group, other = (old, group) if old.call <= call else (group, old)
            group.count += other.count
            group.cost_ns += other.cost_ns
            group.bytes += other.bytes
        self.groups[key] = group
