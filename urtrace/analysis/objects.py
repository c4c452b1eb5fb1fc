"""Follows a trace's objects from frame to frame: lifetimes, translations and names."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from urtrace.analysis.kernels import KernelNames
from urtrace.analysis.lifetimes import Handles, Lifetimes, handle_keys
from urtrace.analysis.mentions import HandleTypes, MentionFinder, Mentions
from urtrace.analysis.nesting import Nest
from urtrace.analysis.translations import Pairs, Translator
from urtrace.read.arrays import NONE, Array, firsts, lookup
from urtrace.read.arrow import arrow, numbers, positions, texts
from urtrace.read.frame import Frame
from urtrace.read.signatures import Signature


def handle_names(types: HandleTypes, handle_type: Array, number: Array) -> pa.Array:
    kinds = texts(types.kinds).take(arrow(types.kind_of[handle_type]))
    return pc.binary_join_element_wise(kinds, arrow(number).cast(pa.string()), texts(["#"])[0])


@dataclass
class FrameObjects:
    """What is known of the objects once a frame has been read."""

    frame: Frame
    types: HandleTypes
    kernel_names: KernelNames
    handles: Handles
    mentions: Mentions
    found: Array  # the handle of each mention, or NONE
    kernels: Array  # the kernel that each row takes
    pairs: Pairs  # those first seen here
    retired: Array  # handles that nothing later can change

    @property
    def rows(self) -> Array:
        return self.mentions.row

    @property
    def carried(self) -> int:
        return len(self.handles.table) - len(self.retired)

    def names(self, found: Array) -> pa.Array:
        encoded = positions(found).dictionary_encode()
        distinct, table = numbers(encoded.dictionary), self.handles.table
        names = handle_names(self.types, table["type"][distinct], table["number"][distinct])
        return pa.DictionaryArray.from_arrays(encoded.indices, names, safe=False)

    def kernel_name(self, rows: Array) -> pa.Array:
        codes = lookup(self.handles.table["kernel_name"], self.kernels[rows])
        return self.kernel_names.names(codes)

    @cached_property
    def translated(self) -> tuple[Array, Array]:
        """Each row and handle, once, where the handle's inner one is known."""
        table = self.handles.table
        known = lookup(table["inner"], self.found) >= 0
        both = np.sort(self.mentions.row[known] * len(table) + self.found[known])
        return np.divmod(both[firsts(both)], max(1, len(table)))


@dataclass
class SlotNames:
    """Names the handles among the inputs, or among the outputs, of one signature."""

    objects: FrameObjects
    signature: Signature
    times: Array

    def of(self, handle_type: str, addresses: Array, rows: Array) -> pa.Array:
        keys = self._keys(handle_type, addresses, rows)
        return self.objects.names(self.objects.handles.timeline.latest(keys, self.times[rows]))

    def if_live(self, handle_types: tuple[str, ...], words: Array, rows: Array) -> pa.Array:
        found = np.full(len(rows), NONE)
        for name in handle_types:
            live = self.objects.handles.live(self._keys(name, words, rows), self.times[rows])
            np.maximum(found, live, out=found)
        return self.objects.names(found)

    def _keys(self, handle_type: str, addresses: Array, rows: Array) -> Array:
        number = self.objects.types.number(self.signature, handle_type)
        return handle_keys(self.objects.frame.process[rows], number, addresses)


class Objects:
    def __init__(self, kinds: Collection[str] | None = None) -> None:
        """Each kind is named and paired on its own, so those not in `kinds` can be left out."""
        self._types = HandleTypes()
        self._finder = MentionFinder(self._types, kinds)
        self._lifetimes = Lifetimes(self._types)
        self._translator = Translator(self._types)
        self._kernel_names = KernelNames(self._types)

    def advance(
        self, frame: Frame, nest: Nest, open_serials: Array, registered_by: Array | None
    ) -> FrameObjects:
        mentions = self._finder.find(frame)
        handles, found = self._lifetimes.advance(frame, mentions, registered_by)
        pairs = self._translator.advance(frame, nest, open_serials, mentions, found, handles)
        kernels = self._kernel_names.advance(frame, mentions, found, handles.table)
        retired = self._lifetimes.retire(handles, frame.horizon, self._translator.pinned)
        return FrameObjects(
            frame, self._types, self._kernel_names, handles, mentions, found, kernels, pairs,
            retired,
        )  # fmt: skip
