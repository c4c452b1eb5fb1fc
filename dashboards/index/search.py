"""One page of the calls or the handles that match, in some order."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from urtrace.dashboards.index.objects import Objects
from urtrace.dashboards.index.spans import Kind, Spans
from urtrace.read.arrays import NEVER, Array

MAX_FIRST = 100_000  # rows that can be paged past
_ORDERS: dict[str, Callable[[Kind], Any]] = {
    "function": lambda kind: kind.name,
    "api": lambda kind: kind.api,
    "thread": lambda kind: kind.row[:2],
    "result": lambda kind: (kind.failed, kind.result),
}
Matches = Iterator[tuple[slice, Array]]  # rows of a store, and a mask over them


class Paging(NamedTuple):
    sort: str = ""
    descending: bool = False
    first: int = 0
    rows: int = 50


class CallFilter(NamedTuple):
    text: str = ""  # each word is part of the function, the API or the result
    thread: str = ""  # PROCESS:TID
    failed: bool = False
    least: int = 0
    most: int = NEVER
    since: int = -NEVER
    until: int = NEVER
    among: Sequence[Iterable[Array]] = ()  # sets of ids, each in parts

    def takes(self, kind: Kind) -> bool:
        names = f"{kind.name} {kind.api} {kind.result}".lower()
        return (
            all(word in names for word in self.text.lower().split())
            and self.thread in ("", f"{kind.row.process}:{kind.row.lane}")
            and kind.failed >= self.failed
        )


def search_calls(spans: Spans, wanted: CallFilter, paging: Paging) -> tuple[Array, int]:
    """The ids on the page, and how many match in all."""
    store, everything = spans.store, range(len(spans))
    kinds = spans.kinds
    chosen = np.array([wanted.takes(kind) for kind in kinds], bool)
    among = None
    for parts in wanted.among:
        earlier, among = among, np.zeros(len(everything), bool)
        for ids in parts:
            ids = ids[ids < len(among)]  # noqa: PLW2901
            among[ids] = True if earlier is None else earlier[ids]

    def start_of(call: int) -> int:
        return store.row(call)["start"]

    first = bisect_left(everything, wanted.since, key=start_of)
    last = bisect_right(everything, wanted.until, key=start_of)

    def matches() -> Matches:
        for rows in store.blocks(slice(first, last)) if chosen.any() else []:
            mask = np.ones(rows.stop - rows.start, bool) if among is None else among[rows]
            if not chosen.all() and mask.any():
                mask &= chosen.take(store.read("kind", rows), mode="clip")
            if (wanted.least or wanted.most != NEVER) and mask.any():
                duration = store.read("duration", rows)
                mask &= (duration >= wanted.least) & (duration <= wanted.most)
            yield rows, mask

    if order := _ORDERS.get(paging.sort):
        places = {value: at for at, value in enumerate(sorted(set(map(order, kinds))))}
        rank = np.array([places[order(kind)] for kind in kinds], np.int64)
        return _page(matches(), lambda at: rank.take(store.read("kind", at), mode="clip"), paging)
    if paging.sort == "duration":
        return _page(matches(), lambda rows: store.read("duration", rows), paging)
    return _page(matches(), lambda rows: np.arange(rows.start, rows.stop), paging)


def search_handles(objects: Objects, text: str, held: bool, paging: Paging) -> tuple[Array, int]:
    """`text` is a name such as queue#2, an address, or part of a kind, type or kernel name."""
    store, blocks = objects.handles, objects.handles.blocks()
    text, _, number = text.strip().lower().partition("#")
    of_type = np.array(
        [text == t.kind if number else text in " ".join(t).lower() for t in objects.types], bool
    )
    of_kernel = np.array([*(text in name.lower() for name in objects.kernel_names), False])
    address = int(text, 16) if re.fullmatch("0x[0-9a-f]{1,16}", text) else None

    def matches() -> Matches:
        for rows in blocks:
            mask = of_type.take(store.read("type", rows), mode="clip")
            if number:
                mask &= store.read("number", rows) == int(
                    number if re.fullmatch("[0-9]{1,18}", number) else 0
                )
            elif address is not None:
                mask = store.read("address", rows) == address
            elif text:
                mask |= of_kernel.take(store.read("kernel_name", rows), mode="wrap")
            yield rows, mask & store.read("held", rows) if held else mask

    if paging.sort == "bytes":
        return _page(matches(), lambda rows: store.read("bytes", rows).view(np.int64), paging)
    return _page(matches(), lambda rows: np.arange(rows.start, rows.stop), paging)


def _page(matches: Matches, keys_of: Callable[[slice], Array], paging: Paging) -> tuple[Array, int]:
    """Keeps only the best so far. Rows with equal keys stay in order."""
    wanted, total = min(paging.first, MAX_FIRST) + paging.rows, 0
    best = keys = np.empty(0, np.int64)
    for rows, mask in matches:
        if not (count := int(np.count_nonzero(mask))):
            continue
        total += count
        new = -keys_of(rows) if paging.descending else keys_of(rows)
        at = np.flatnonzero(mask & (new < keys[-1]) if len(best) == wanted else mask)
        new = new[at]
        if len(at) > wanted:
            # An ordered run, as the ids are, needs no selection.
            edge = min(new[:wanted].max(), new[-wanted:].max())
            at, new = at[new <= edge], new[new <= edge]
            edge = np.partition(new, wanted - 1)[wanted - 1]
            kept = np.append(np.flatnonzero(new < edge), np.flatnonzero(new == edge)[:wanted])
            at, new = at[kept], new[kept]
        best, keys = np.append(best, at + rows.start), np.append(keys, new)
        order = np.lexsort((best, keys))[:wanted]
        best, keys = best[order], keys[order]
    return best[wanted - paging.rows :], total
