"""The name of each kernel handle."""

import functools
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from urtrace.analysis.demangle import demangle
from urtrace.analysis.handle_table import HandleTable
from urtrace.analysis.mentions import CREATES, HandleTypes, Mentions, Run
from urtrace.analysis.searches import kinds_in
from urtrace.read import values
from urtrace.read.arrays import NONE, Array, find, lookup
from urtrace.read.arrow import numbers, texts, with_codes
from urtrace.read.cursor import Cursor, slots
from urtrace.read.frame import Frame
from urtrace.read.signatures import Signature
from urtrace.spec import model
from urtrace.spec.model import Shape

NAME_QUERY = "_FUNCTION_NAME"  # how the info query for a kernel's name ends, in every API
MAX_CLONE_DEPTH = 16


class KernelNames:
    def __init__(self, types: HandleTypes) -> None:
        self._types = types
        self._codes: dict[str, int] = {}
        self._may_name = functools.cache(_may_name)
        self._plain: list[str] = []
        self._encoded = texts([]).dictionary_encode()

    def names(self, codes: Array) -> pa.Array:
        if len(self._codes) > len(self._plain):
            self._plain += demangle(list(self._codes)[len(self._plain) :])
            self._encoded = texts(self._plain).dictionary_encode()
        return with_codes(self._encoded.dictionary, lookup(numbers(self._encoded.indices), codes))

    def are_missing(self, table: HandleTable) -> bool:
        is_kernel = self._types.of_kinds("kernel").take(table["type"])
        return bool((is_kernel & (table["kernel_name"] < 0)).any())

    def advance(
        self, frame: Frame, mentions: Mentions, runs: list[Run], found: Array, table: HandleTable
    ) -> Array:
        """Names the frame's kernels, and gives the one that each row takes, or NONE."""
        taken, created = np.full(len(frame), NONE), np.full(len(frame), NONE)
        is_kernel, creates_any = self._types.of_kinds("kernel"), False
        for run in (run for run in reversed(runs) if is_kernel[run.type]):  # so the first one stays
            rows, kernels, effects = (
                c[run.span][::-1] for c in (mentions.row, found, mentions.effect)
            )
            if (creates := effects == CREATES).any():
                created[rows[creates]], creates_any = kernels[creates], True
            if not run.output:
                uses = np.flatnonzero(~creates & (kernels >= 0))
                taken[rows.take(uses)] = kernels.take(uses)
        codes = table["kernel_name"]
        for signature, rows in frame.groups(self._may_name):
            for kernels, cursor in _namings(frame, signature, rows, taken, created):
                text = values.strings(cursor).dictionary_encode(null_encoding="encode")
                known = [self._code(name) for name in text.dictionary.to_pylist()]
                new = np.array(known, np.int32)[numbers(text.indices)]
                codes[kernels[new >= 0]] = new[new >= 0]
        # A clone has its source's name, and a kernel has the same name at every layer.
        clones = np.flatnonzero((created >= 0) & (taken >= 0) if creates_any else [])
        outers = np.flatnonzero(is_kernel.take(table["type"]))
        inners = find(table["id"], table["inner"][outers])
        outers, inners = outers[inners >= 0], inners[inners >= 0]
        heirs = np.concatenate([created[clones], outers, inners])
        sources = np.concatenate([taken[clones], inners, outers])
        for _ in range(MAX_CLONE_DEPTH):
            if not (learn := (codes[heirs] < 0) & (codes[sources] >= 0)).any():
                break
            codes[heirs[learn]] = codes[sources[learn]]
        return taken

    def _code(self, name: str | None) -> int:
        return self._codes.setdefault(name, len(self._codes)) if name else NONE


def _namings(
    frame: Frame, signature: Signature, rows: Array, taken: Array, created: Array
) -> Iterator[tuple[Array, Cursor]]:
    """Kernels with references to their names: a string given to create one, or an info result."""
    parameters = signature.function.parameters
    strings = [p for p in parameters if p.direction == "in" and _holds_string(p.shape, signature)]
    if strings and len(making := rows[created[rows] >= 0]):
        for slot in slots(frame, signature, making):
            if slot.parameter is strings[-1]:
                shape, cursor = slot.parameter.shape, slot.cursor
                if isinstance(shape, model.Pointer) and isinstance(shape.target, model.Record):
                    fields = cursor.follow().readable().cursor.fields(shape.target)
                    cursor = next(inside for field, inside in fields if _is_string(field.shape))
                yield created[cursor.row], cursor
    queries = [p for p in parameters if isinstance(p.shape, model.Choice) and p.direction == "out"]
    if queries and len(asking := rows[taken[rows] >= 0]):
        by_name = {slot.parameter.name: slot for slot in slots(frame, signature, asking)}
        _, _, returned, answer = by_name[queries[0].name]
        assert isinstance(queries[0].shape, model.Choice)
        parameter, output, _, query = by_name[queries[0].shape.selector]
        if isinstance(parameter.shape, model.Enum) and not output:
            enum = signature.spec.enums[parameter.shape.name].values
            wanted = [value for name, value in enum.items() if name.endswith(NAME_QUERY)]
            which = np.flatnonzero(np.isin(query.integers(parameter.shape)[returned], wanted))
            if len(which):
                yield taken[answer.row[which]], answer.take(which)


def _may_name(signature: Signature) -> bool:
    shapes = (parameter.shape for parameter in signature.function.parameters)
    names = any(_holds_string(s, signature) or isinstance(s, model.Choice) for s in shapes)
    return names and "kernel" in kinds_in(signature)


def _holds_string(shape: Shape, signature: Signature) -> bool:
    """It is one, or points to a record that has one."""
    if isinstance(shape, model.Pointer) and isinstance(shape.target, model.Record) and shape.single:
        return any(_is_string(f.shape) for f in signature.spec.records[shape.target.name].fields)
    return _is_string(shape)


def _is_string(shape: Shape) -> bool:
    return isinstance(shape, model.Pointer) and shape.target == model.Char() and not shape.content
