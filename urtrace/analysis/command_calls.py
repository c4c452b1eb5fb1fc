"""What the submitting call says of each command: all but its times."""

from enum import IntEnum

import numpy as np
import pyarrow as pa

from urtrace.analysis import command_sizes, roles
from urtrace.analysis.batch import Batch
from urtrace.analysis.command_directions import directions
from urtrace.analysis.command_marks import call_keys
from urtrace.analysis.command_objects import CommandObjects
from urtrace.analysis.command_values import DIMENSIONS, Values
from urtrace.analysis.mentions import CREATES
from urtrace.analysis.operands import blocks
from urtrace.read.arrays import NONE, Array, lookup, offsets_of
from urtrace.read.arrow import arrow
from urtrace.read.signatures import Signature
from urtrace.spec import model, work

NUMBERS = (
    "id", "key", "process", "tid", "signature", "called", "returned", "failed", "queue",
    "queue_number", "device_number", "kernel", "bytes", "direction", "blocking", "event",
)  # fmt: skip
LISTS = ("global_size", "local_size", "waits_for")
CALLS = pa.schema(
    {**dict.fromkeys(NUMBERS, pa.int64()), **dict.fromkeys(LISTS, pa.list_(pa.int64()))}
)
PARTIAL = {"URTRACE_FILTER", "URTRACE_LAST", "URTRACE_PAUSED"}
DEVICE_TO_DEVICE = 3


class Detail(IntEnum):
    """How much is worked out. Each takes longer than the one before."""

    KERNELS = 0  # only they are rows, with their names and times
    DEVICES = 1  # every command, with its queue, device and bytes
    TRANSFERS = 2  # directions
    LISTS = 3  # work sizes, events and `waits_for`


def _is_command(signature: Signature) -> bool:
    return work.is_command(signature.function, signature.spec)


class CommandCalls:
    def __init__(self, detail: Detail) -> None:
        self._detail = detail
        self.objects = CommandObjects()
        self._submits: Array = np.zeros(1, np.uint8)  # a bit for each call, and a last 0 for NONE

    def advance(self, batch: Batch) -> list[pa.Table]:
        """Tables of CALLS. Missing numbers are NONE."""
        frame = batch.frame
        if self._detail > Detail.KERNELS:
            self.objects.advance(batch.objects)
        groups = frame.groups(_is_command)
        if not groups:
            return []
        options = [process.options for process in batch.processes]
        timed = np.array([o.get("URTRACE_NO_DEVICE_TIMING", "") in ("", "0") for o in options])
        complete = np.array([not PARTIAL & o.keys() for o in options])
        if (needed := frame.id.max() // 8 + 2) > len(self._submits):
            self._submits = np.append(self._submits, np.zeros(needed, np.uint8))
        groups = [(signature, rows[~frame.hidden.take(rows)]) for signature, rows in groups]
        for _, rows in groups:
            ids = frame.id.take(rows)
            np.bitwise_or.at(self._submits, ids >> 3, (1 << (ids & 7)).astype(np.uint8))
        events = self._events(batch) if self._detail == Detail.LISTS else None
        tables = []
        for signature, every in groups:
            if self._detail == Detail.KERNELS and not roles.launches(signature):
                continue
            rows = every if timed.all() else every[timed[frame.process[every]]]
            rows = rows[~self._submit(batch.nest.parent[rows])]
            if roles.hands_over(signature):  # a layer above may do so in any later call
                rows = rows[batch.nest.parent[rows] < 0]
            if len(rows):
                values = Values(batch.objects, signature, rows)
                tables.append(self._describe(values, events, complete))
        return tables

    def _submit(self, calls: Array) -> Array:
        submit: Array = self._submits[calls >> 3] >> (calls & 7) & 1 != 0
        return submit

    def _events(self, batch: Batch) -> Array:
        """The id of the event that each row of the frame creates."""
        objects, mentions = batch.objects, batch.objects.mentions
        created = np.flatnonzero(mentions.effect == CREATES)
        created = created[objects.types.of_kinds("event")[mentions.type[created]]]
        events = np.full(len(batch.frame), NONE)
        events[mentions.row[created]] = objects.handles.table["id"][objects.found[created]]
        return events

    def _describe(self, values: Values, events: Array | None, complete: Array) -> pa.Table:
        objects, rows, known = values.objects, values.rows, self.objects
        frame, table = objects.frame, objects.handles.table
        queue = queue_number = np.full(len(rows), NONE)
        if self._detail > Detail.KERNELS:
            queue, queue_number = self._queues(values)
        direction: Array | int = NONE
        # A blocking command's times depend on its direction.
        if self._detail >= Detail.TRANSFERS or blocks(values, on_device=False).any():
            direction = directions(values, known, complete)
        numbers = (
            frame.id[rows],
            call_keys(frame.process[rows], *frame.in_lanes(rows)).view(np.int64),
            frame.process[rows],
            frame.tid[rows],
            frame.signature[rows],
            frame.start[rows],
            frame.end[rows],
            frame.failed[rows],
            queue,
            queue_number,
            known.device_number.of(queue),
            lookup(table["kernel_name"], objects.kernels[rows]),
            command_sizes.byte_counts(values, self._pixel_bytes(values)),
            direction,
            blocks(values, direction == DEVICE_TO_DEVICE),
            NONE if events is None else events[rows],
        )
        columns = [
            arrow(np.broadcast_to(n, len(rows)).astype(np.int64, copy=False)) for n in numbers
        ]
        if self._detail < Detail.LISTS:
            columns += [pa.nulls(len(rows), CALLS.field(name).type) for name in LISTS]
            return pa.Table.from_arrays(columns, schema=CALLS)
        sizes = [_size_lists(sizes, len(rows)) for sizes in command_sizes.work_items(values)]
        return pa.Table.from_arrays([*columns, *sizes, self._waits_for(values)], schema=CALLS)

    def _queues(self, values: Values) -> tuple[Array, Array]:
        table, known = values.objects.handles.table, self.objects
        found = np.full(len(values), NONE)
        if place := work.queue_place(values.function, values.spec):
            name = values.first("stream", "hStream") or place.parameter.name
            found = values.handles(name, place.offset)
        ids, numbers = lookup(table["id"], found), lookup(table["number"], found)
        if buffer := work.handle_parameter(values.function, values.spec, "command_buffer"):
            buffers = lookup(table["id"], values.handles(buffer.name))
            numbers = np.where(found >= 0, numbers, known.queue_number.of(buffers))
            ids = np.where(found >= 0, ids, known.queue.of(buffers))
        return ids, numbers

    def _pixel_bytes(self, values: Values) -> Array | int:
        images = ("image", "src_image", "dst_image", "hImage", "hImageSrc")
        if not (name := values.first(*images)):
            return NONE
        ids = lookup(values.objects.handles.table["id"], values.handles(name))
        return self.objects.pixel_bytes.of(ids)

    def _waits_for(self, values: Values) -> pa.Array:
        events = work.pointer_parameter(values.function, values.spec, "event", "in")
        counts, calls = np.zeros(len(values), np.int64), np.empty(0, np.int64)
        if events and isinstance(events.shape, model.Pointer):
            counts, cursor = values.elements(events.name)
            found = values.handles_at(events.shape.target, cursor)
            calls = lookup(values.objects.handles.table["created_by"], found)
        kept = self._submit(calls)
        offsets = offsets_of(kept)[offsets_of(counts)].astype(np.int32)
        return pa.ListArray.from_arrays(arrow(offsets), arrow(calls[kept]))


def _size_lists(sizes: command_sizes.Sizes | None, length: int) -> pa.Array:
    if sizes is None:
        return pa.nulls(length, CALLS.field("global_size").type)
    vectors, counts = sizes
    numbers = vectors[np.arange(DIMENSIONS) < counts[:, None]]
    offsets = arrow(offsets_of(counts).astype(np.int32))
    return pa.ListArray.from_arrays(offsets, arrow(numbers), mask=arrow(counts == 0))
