"""The handles, which calls mention them, and the calls' sites. A handle's position is its id."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from urtrace.analysis.handles import complete_processes, still_held
from urtrace.analysis.scan import Scan
from urtrace.analysis.sites import Sites, has_sites
from urtrace.dashboards.index.merging import Merger, Renumbering
from urtrace.dashboards.index.store import Store
from urtrace.read.arrays import NONE, Array

_FIXED = {"type": "i4", "process": "i4", "number": "i8", "address": "u8", "bytes": "u8"}
_CHANGING = {"released_by": "i8", "inner": "i8", "kernel_name": "i4"}


class Handle(NamedTuple):
    id: int
    name: str
    api: str
    type: str
    kind: str
    process: int
    address: int
    bytes: int
    created_by: int  # NONE, like the next two, if there is none
    released_by: int
    inner: int
    kernel_name: str
    held: bool
    leaked: bool


class HandleType(NamedTuple):
    kind: str
    name: str
    api: str


class Objects:
    def __init__(self) -> None:
        self.handles = Store(created_by="i8", held="?", **_FIXED, **_CHANGING)
        self.mentions = Store("call", "handle", call="i8", handle="i8", effect="i1")
        self.types: list[HandleType] = []
        self.kernel_names: list[str] = []
        self.complete: Array = np.empty(0, bool)
        self.sites: list[dict[str, object]] = []
        self._site_of_call = Store(site="i4")
        # Each part of a trace numbers these in its own way.
        self._types, self._kernels = Renumbering(self.types), Renumbering(self.kernel_names)
        self._places: list[tuple[tuple[str, object], ...]] = []
        self._sites, self._site_numbers = Sites(), Renumbering(self._places)

    def add(self, scan: Scan, merger: Merger) -> None:
        table, frame, first = scan.table, scan.frame, scan.frame.source.first_process
        self.complete = np.append(self.complete[:first], complete_processes(scan.batch))
        columns = {name: table[name] for name in ("created_by", *_FIXED, *_CHANGING)} | {
            "held": still_held(table, scan.types),
            "process": table["process"] + first,
            "type": self._type_numbers(scan),
            "kernel_name": self._kernel_numbers(scan),
        }
        if merger.waits:  # so each is written once, when nothing can change it
            rows = np.flatnonzero(scan.objects.retiring)
        else:
            old = int(np.searchsorted(scan.ids, len(self.handles)))
            for name in *_CHANGING, "held":
                self.handles.put(name, scan.ids[:old], columns[name][:old])
            rows = np.arange(old, len(table))
        merger.add(self.handles.append, scan.ids[rows], **{n: c[rows] for n, c in columns.items()})

        calls = frame.id[scan.mentions.row]
        known = np.flatnonzero((scan.found >= 0) & (calls >= 0))
        calls, handles = calls[known], scan.ids[scan.found[known]]
        effects = scan.mentions.effect[known]
        merger.add(self.mentions.append, calls, call=calls, handle=handles, effect=effects)
        if not merger.waits or has_sites(frame.source):
            new = ~scan.batch.again
            ids, sites = frame.id[~frame.hidden][new], self._sites_of(scan)[new]
            merger.add(self._site_of_call.append, ids, site=sites)

    def end_part(self) -> None:
        self._sites = Sites()
        for numbers in self._types, self._kernels, self._site_numbers:
            numbers.of_part = []

    def _type_numbers(self, scan: Scan) -> Array:
        own = scan.types
        types = zip((own.kinds[kind] for kind in own.kind_of), own.names, own.apis, strict=False)
        self._types.learn(list(map(HandleType._make, types)))
        return self._types.of(scan.table["type"])

    def _kernel_numbers(self, scan: Scan) -> Array:
        own = scan.table["kernel_name"]
        if (named := int(own.max(initial=NONE)) + 1) > len(self._kernels.of_part):
            self._kernels.learn(scan.objects.kernel_names.names(np.arange(named)).to_pylist())
        return self._kernels.of(own)

    def _sites_of(self, scan: Scan) -> Array:
        own = self._sites.of(scan.batch)
        if len(self._sites) > len(self._site_numbers.of_part):
            rows = self._sites.table().drop_columns("id").to_pylist()
            self._site_numbers.learn([tuple(row.items()) for row in rows])
            self.sites += map(dict, self._places[len(self.sites) :])
        return self._site_numbers.of(own)

    def site(self, call: int) -> dict[str, object] | None:
        site = self._site_of_call.row(call)["site"] if call < len(self._site_of_call) else NONE
        return self.sites[site] if 0 <= site < len(self.sites) else None

    def describe(self, ids: Array) -> list[Handle]:
        names = ["type", "number", "kernel_name", "held", "process", "address", "bytes"]
        names += "created_by", "released_by", "inner"
        columns = (self.handles.take(name, ids).tolist() for name in names)
        found = []
        for id_, type_, number, kernel, held, *rest in zip(ids.tolist(), *columns, strict=True):
            kind, type_name, api = self.types[type_]
            naming = id_, f"{kind}#{number}", api, type_name, kind
            kernel_name = self.kernel_names[kernel] if kernel >= 0 else ""
            leaked = bool(held and self.complete[rest[0]])
            found.append(Handle._make((*naming, *rest, kernel_name, held, leaked)))
        return found

    def named(self, name: str) -> Handle | None:
        if match := re.fullmatch(r"(\w+)#(\d{1,18})", name.strip(), re.ASCII):
            for ids in self.handles.find("number", int(match[2])):
                for handle in self.describe(ids):
                    if handle.kind == match[1]:
                        return handle
        return None

    def of_call(self, call: int) -> list[tuple[Handle, int]]:
        """Each handle that a call mentions, and its effect on it."""
        at = self.mentions.find_all("call", call)
        ids, effects = (self.mentions.take(name, at).tolist() for name in ("handle", "effect"))
        effect = dict(zip(ids, effects, strict=True))
        return [(h, effect[h.id]) for h in self.describe(np.array(list(effect), np.int64))]

    def uses(self, handle: int) -> Iterator[Array]:
        """The calls that mention a handle, some at a time."""
        return (self.mentions.take("call", at) for at in self.mentions.find("handle", handle))

    def layers(self, handle: Handle) -> list[Handle]:
        """The handles of one object, from the outermost layer inward."""
        chain = [handle]
        for _ in range(len(self.types)):  # a bound, in case a damaged trace has made a circle
            known = [h.id for h in chain]
            outer = self.handles.find_all("inner", chain[0].id)[:1]
            inner = np.array([chain[-1].inner] * (chain[-1].inner >= 0), np.int64)
            outer, inner = np.setdiff1d(outer, known), np.setdiff1d(inner, known)
            if not len(outer) + len(inner):
                break
            chain = [*self.describe(outer), *chain, *self.describe(inner)]
        return chain
