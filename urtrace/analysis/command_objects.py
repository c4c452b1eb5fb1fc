"""What commands need to know of objects that earlier calls created."""

import numpy as np

from urtrace.analysis import roles
from urtrace.analysis.allocations import ALLOCATION, Allocations
from urtrace.analysis.command_sizes import pixel_sizes
from urtrace.analysis.command_values import Values
from urtrace.analysis.ledger import derived_bytes
from urtrace.analysis.mentions import CREATES
from urtrace.analysis.objects import FrameObjects
from urtrace.read.arrays import ALWAYS, NONE, Array, find, firsts, lookup, split_by, stable_order
from urtrace.spec import work

KINDS = ("queue", "command_buffer", "buffer", "allocation")


class Facts:
    """A number for some of the handles, by their ids."""

    def __init__(self) -> None:
        self._ids: Array = np.empty(0, np.int64)
        self._numbers: Array = np.empty(0, np.int64)

    def add(self, ids: Array, numbers: Array) -> None:
        ids, numbers = np.append(self._ids, ids), np.append(self._numbers, numbers)
        order = np.argsort(ids, kind="stable")
        self._ids, self._numbers = ids[order], numbers[order]

    def keep(self, ids: Array) -> None:
        kept = find(ids, self._ids) >= 0
        self._ids, self._numbers = self._ids[kept], self._numbers[kept]

    def of(self, ids: Array) -> Array:
        return lookup(self._numbers, find(self._ids, ids))


class CommandObjects:
    def __init__(self) -> None:
        self.device_number = Facts()  # of a queue
        self.queue = Facts()  # of a command buffer: the id, and the number in its name
        self.queue_number = Facts()
        self.pixel_bytes = Facts()  # of an image
        self._on_host, self._padded_bytes = Facts(), Facts()
        self._allocations: Allocations | None = None  # of the latest frame, once asked for

    def advance(self, objects: FrameObjects) -> None:
        mentions, table, self._allocations = objects.mentions, objects.handles.table, None
        for numerous in self.pixel_bytes, self._on_host, self._padded_bytes:
            numerous.keep(table["id"])
        created = np.flatnonzero(mentions.effect == CREATES)
        created = created[objects.types.of_kinds(*KINDS)[mentions.type[created]]]
        for number, which in split_by(objects.frame.signature[mentions.row[created]]):
            rows = mentions.row[created[which]]
            order = stable_order(rows)
            first = order[firsts(rows.take(order))]
            rows = rows.take(first)
            values = Values(objects, objects.frame.signatures[number], rows)
            ids = table["id"][objects.found[created[which][first]]]
            kind = objects.types.kinds[objects.types.kind_of[mentions.type[created[which[0]]]]]
            self._learn(values, kind, ids)

    def forget_frame(self) -> None:
        """So that it can leave memory before the next is read."""
        self._allocations = None

    def _learn(self, values: Values, kind: str, ids: Array) -> None:
        function, table = values.function, values.objects.handles.table
        if kind == "queue" and (device := work.handle_parameter(function, values.spec, "device")):
            self.device_number.add(ids, lookup(table["number"], values.handles(device.name)))
        elif kind == "command_buffer" and (place := work.queue_place(function, values.spec)):
            queues = values.handles(place.parameter.name)
            self.queue.add(ids, lookup(table["id"], queues))
            self.queue_number.add(ids, lookup(table["number"], queues))
        elif kind == "allocation" and roles.memory_kind(values.signature) == "host":
            self._on_host.add(ids, np.ones(len(ids), np.int64))
        elif kind == "allocation" and (padded := derived_bytes(values)).any():
            self._padded_bytes.add(ids, padded)
        elif kind == "buffer" and (sizes := pixel_sizes(values)) is not None:
            self.pixel_bytes.add(ids, sizes)

    def on_device(self, values: Values, addresses: Array) -> Array:
        """Whether each call's pointer is in a live allocation. Shared ones are the device's."""
        objects, table = values.objects, values.objects.handles.table
        process, times = objects.frame.process[values.rows], objects.frame.start[values.rows]
        if not self._allocations:
            sizes = table["bytes"].astype(np.int64)
            sizes = np.maximum(sizes, self._padded_bytes.of(table["id"]))
            self._allocations = Allocations(objects, sizes)
        inside = np.zeros(len(values), bool)
        for number in np.flatnonzero(objects.types.of_kinds(ALLOCATION)):
            types = np.full(len(values), number)
            found = self._allocations.resolve(process, types, addresses, times)
            live = lookup(table["death"], found, ALWAYS) > times
            inside |= live & (self._on_host.of(lookup(table["id"], found)) == NONE)
        return inside
