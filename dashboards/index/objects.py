"""The handles, which calls mention them, and the calls' sites. A handle's position is its id."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from urtrace.analysis.handles import complete_processes, still_held
from urtrace.analysis.mentions import HandleTypes
from urtrace.analysis.scan import Scan
from urtrace.analysis.sites import Sites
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


class Objects:
    def __init__(self) -> None:
        self.handles = Store(created_by="i8", held="?", **_FIXED, **_CHANGING)
        self.mentions = Store("call", "handle", call="i8", handle="i8", effect="i1")
        self.site_of_call = Store(site="i4")
        self.types = HandleTypes()
        self.kernel_names: list[str] = []
        self.complete: Array = np.empty(0, bool)
        self.sites: list[dict[str, object]] = []
        self._sites = Sites()

    def add(self, scan: Scan) -> None:
        table, frame, self.types = scan.table, scan.frame, scan.types
        if (named := int(table["kernel_name"].max(initial=NONE)) + 1) > len(self.kernel_names):
            self.kernel_names = scan.objects.kernel_names.names(np.arange(named)).to_pylist()
        self.complete = complete_processes(scan.batch)
        changing = {name: table[name] for name in _CHANGING} | {
            "held": still_held(table, self.types)
        }
        old = int(np.searchsorted(scan.ids, len(self.handles)))
        for name, values in changing.items():
            self.handles.put(name, scan.ids[:old], values[:old])
        columns = changing | {name: table[name] for name in ("created_by", *_FIXED)}
        self.handles.append(**{name: values[old:] for name, values in columns.items()})

        calls = frame.id[scan.mentions.row]
        known = np.flatnonzero((scan.found >= 0) & (calls >= 0))
        handles, effects = scan.ids[scan.found[known]], scan.mentions.effect[known]
        self.mentions.append(call=calls[known], handle=handles, effect=effects)
        self.site_of_call.append(site=self._sites.of(scan.batch)[~scan.batch.again])

    def publish(self) -> None:
        if len(self._sites) > len(self.sites):
            self.sites = self._sites.table().to_pylist()

    def site(self, call: int) -> dict[str, object] | None:
        site = self.site_of_call.row(call)["site"] if call < len(self.site_of_call) else NONE
        return self.sites[site] if 0 <= site < len(self.sites) else None

    def describe(self, ids: Array) -> list[Handle]:
        names = ["type", "number", "kernel_name", "held", "process", "address", "bytes"]
        names += "created_by", "released_by", "inner"
        columns = (self.handles.take(name, ids).tolist() for name in names)
        types, found = self.types, []
        for id_, type_, number, kernel, held, *rest in zip(ids.tolist(), *columns, strict=True):
            kind = types.kinds[types.kind_of[type_]]
            naming = id_, f"{kind}#{number}", types.apis[type_], types.names[type_], kind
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
        for _ in self.types.apis:  # a bound, in case a damaged trace has made a circle
            known = [h.id for h in chain]
            outer = self.handles.find_all("inner", chain[0].id)[:1]
            inner = np.array([chain[-1].inner] * (chain[-1].inner >= 0), np.int64)
            outer, inner = np.setdiff1d(outer, known), np.setdiff1d(inner, known)
            if not len(outer) + len(inner):
                break
            chain = [*self.describe(outer), *chain, *self.describe(inner)]
        return chain
