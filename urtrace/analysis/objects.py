"""Follows a trace's objects from frame to frame: lifetimes, translations and names."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from urtrace.analysis.handle_table import HandleTable
from urtrace.analysis.kernels import KernelNames
from urtrace.analysis.lifetimes import Handles, Lifetimes, handle_keys
from urtrace.analysis.mentions import HandleTypes, MentionFinder, Mentions, Run
from urtrace.analysis.nesting import Nest
from urtrace.analysis.tracking import Tracking
from urtrace.analysis.translations import NO_PAIRS, Pairs, Translator
from urtrace.read.arrays import NONE, Array, distinct, firsts, lookup
from urtrace.read.arrow import arrow, joined, texts, with_codes
from urtrace.read.frame import Frame
from urtrace.read.signatures import Signature

_LAST_DIGITS = texts([f"{n:0{width}}" for width in (1, 3) for n in range(1000)])


def handle_names(types: HandleTypes, handle_type: Array, number: Array) -> pa.Array:
    """Such as `event#12`. Numbers come in runs, so few differ before their last three digits."""
    kinds = types.kinds[:]  # a thread that reads ahead may add one
    thousands = number // 1000
    heads = thousands * len(kinds) + types.kind_of.take(handle_type)
    used, codes = distinct(heads, int(heads.max(initial=0)) + 1)
    names = [f"{kinds[head % len(kinds)]}#{head // len(kinds) or ''}" for head in used.tolist()]
    order = np.empty((len(number), 2), np.int32)
    order[:, 0] = codes + len(_LAST_DIGITS)
    order[:, 1] = number - np.maximum(thousands - 1, 0) * 1000
    pieces = pa.concat_arrays([_LAST_DIGITS, texts(names)])
    return joined(pieces, order.reshape(-1), slice(None, None, 2))


@dataclass
class FrameObjects:
    """What is known of the objects once a frame has been read."""

    frame: Frame
    types: HandleTypes
    kernel_names: KernelNames
    handles: Handles
    mentions: Mentions
    runs: list[Run]
    found: Array  # the handle of each mention, or NONE
    kernels: Array  # the kernel that each row takes
    pairs: Pairs  # those first seen here
    retiring: Array  # a mask over the handles: those that nothing later can change

    @property
    def rows(self) -> Array:
        return self.mentions.row

    @property
    def carried(self) -> int:
        return len(self.retiring) - int(np.count_nonzero(self.retiring))

    @property
    def retired(self) -> HandleTable:
        table = self.handles.table.without(
            "key", "inner", "inner_number", "inner_address", "inner_type"
        )
        return table.take(np.flatnonzero(self.retiring))

    def names(self, found: Array) -> pa.Array:
        used, codes = distinct(found, len(self.handles.table))
        return with_codes(self.every_name.take(arrow(used)), codes)

    @cached_property
    def every_name(self) -> pa.Array:
        return handle_names(self.types, self.handles.table["type"], self.handles.table["number"])

    def look_up(
        self, handle_type: int, addresses: Array, rows: Array, output: bool, guess: bool = False
    ) -> Array:
        """The handle that each address stands for, or NONE. A guess must be a live one."""
        found, given = np.full(len(rows), NONE), np.flatnonzero(addresses)
        if len(given) < len(rows):
            addresses, rows = addresses[given], rows[given]
        if not len(given):
            return found
        mentions, handles = self.mentions, self.handles
        run = self._spans.get((rows[0], addresses[0], handle_type, output, guess), slice(0))
        if np.array_equal(mentions.row[run], rows) and (mentions.address[run] == addresses).all():
            found[given] = self.found[run]
        else:  # only some of the signature's calls were asked for
            keys = handle_keys(self.frame.process[rows], handle_type, addresses)
            times = (self.frame.end if output else self.frame.start)[rows]
            found[given] = (handles.live if guess else handles.timeline.latest)(keys, times)
        return found

    @cached_property
    def _spans(self) -> dict[tuple[int, ...], slice]:
        rows, addresses = self.mentions.row, self.mentions.address
        return {
            (rows[span.start], addresses[span.start], *place): span for _, *place, span in self.runs
        }

    def kernel_name(self, rows: Array) -> pa.Array:
        kernels = self.kernels.take(rows)
        return self.kernel_names.names(lookup(self.handles.table["kernel_name"], kernels))

    @cached_property
    def translated(self) -> tuple[Array, Array]:
        """Each row and handle, once, where the handle's inner one is known."""
        table = self.handles.table
        known = np.flatnonzero(np.append(table["inner"] >= 0, False).take(self.found))
        both = self.mentions.row.take(known) << 32 | self.found.take(known)
        both.sort()
        both = both.compress(firsts(both))
        return both >> 32, both & 0xFFFFFFFF


@dataclass
class SlotNames:
    """Names the handles among the inputs, or among the outputs, of one signature."""

    objects: FrameObjects
    signature: Signature
    output: bool

    def of(self, handle_type: str, addresses: Array, rows: Array) -> pa.Array:
        number = self.objects.types.number(self.signature, handle_type)
        return self.objects.names(self.objects.look_up(number, addresses, rows, self.output))

    def if_live(self, handle_types: tuple[str, ...], words: Array, rows: Array) -> pa.Array:
        found = np.full(len(rows), NONE)
        for name in handle_types:
            number = self.objects.types.number(self.signature, name)
            live = self.objects.look_up(number, words, rows, self.output, guess=True)
            np.maximum(found, live, out=found)
        return self.objects.names(found)


class Objects:
    def __init__(self, tracking: Tracking) -> None:
        self._translates = tracking.translates  # if not, only to find kernels' names
        self._types = HandleTypes()
        self._finder = MentionFinder(self._types, tracking)
        self._lifetimes = Lifetimes(self._types, tracking.remembered_dead)
        self._translator = Translator(self._types)
        self._kernel_names = KernelNames(self._types)

    def mentioned(self, frame: Frame, nest: Callable[[], Nest]) -> tuple[Mentions, list[Run]]:
        """For `advance`, which it may run ahead of."""
        return self._finder.find(frame, nest)

    def advance(
        self,
        frame: Frame,
        mentions: Mentions,
        runs: list[Run],
        nest: Callable[[], Nest],
        open_serials: Array,
        registered_by: Array | None,
    ) -> FrameObjects:
        handles, found = self._lifetimes.advance(frame, mentions, registered_by)
        pairs = NO_PAIRS
        if self._translates or self._kernel_names.are_missing(handles.table):
            pairs = self._translator.advance(frame, nest, open_serials, mentions, found, handles)
        kernels = self._kernel_names.advance(frame, mentions, runs, found, handles.table)
        retiring = self._lifetimes.retire(handles, frame.horizon, self._translator.pinned)
        return FrameObjects(
            frame, self._types, self._kernel_names, handles, mentions, runs, found, kernels,
            pairs, retiring,
        )  # fmt: skip
