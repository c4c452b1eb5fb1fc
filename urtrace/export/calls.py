"""Columns about a batch's calls that more than one output needs."""

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from urtrace.analysis.arguments import KERNEL_NAME, Heading, headings
from urtrace.analysis.batch import Batch, Group
from urtrace.analysis.places import is_job
from urtrace.export import scalars
from urtrace.export.columns import (
    BYTES,
    Coded,
    Integers,
    coded,
    flat,
    glue,
    numbers,
    present,
    scatter,
)
from urtrace.export.pieces import Grouped, Piece, Plain, grouped
from urtrace.export.rows import interleave, join, join_lists
from urtrace.read.arrays import NONE, find, firsts, lasts
from urtrace.read.process import Process
from urtrace.read.signatures import Signature
from urtrace.spec.model import Callback

INPUT, OUTPUT = "in", "out"
FATES = {True: "still running", False: "never returned", None: "has not returned"}


def by_group(batch: Batch, describe: Callable[[Group], list[Plain]]) -> Grouped:
    """A text for each call, made for all the calls of a function at once."""
    return grouped((group.rows, describe(group)) for group in batch.every_group)


def arguments(group: Group, *directions: str) -> tuple[list[str], list[pa.Array]]:
    """The names and values of the arguments that go one of these ways, in the header's order."""
    every = enumerate(headings(group.signature))
    chosen = [(name, at) for at, (name, direction, _) in every if direction in directions]
    return [name for name, _ in chosen], [flat(group.args.column(at)) for _, at in chosen]


def names_kernels(group: Group) -> bool:
    """Whether it has a column for the kernel's name that is not a parameter."""
    return headings(group.signature)[-1] == Heading(KERNEL_NAME, "derived")


def kernel_names(group: Group) -> Coded | None:
    return coded(group.args[KERNEL_NAME]) if names_kernels(group) else None


def translation_text(batch: Batch) -> Coded:
    """`queue#2 = cl_command_queue queue#1, ...` for each call; null if it has no translations."""
    rows, at, handles = batch.translated
    outer, inner = (scalars.bare(flat(handles[name])) for name in ("outer", "inner"))
    kind = coded(handles["inner_type"]).map(scalars.bare).between("", " ")
    kind = kind.map(lambda names: pc.replace_substring(names, "allocation ", ""))
    return _by_call(batch, rows, Coded(glue(outer, " = ", kind.plain(), inner), at), ", ")


def per_call(batch: Batch, translation: list[Piece], separator: str) -> Coded:
    """Joins the texts of each call's translations."""
    rows = numbers(batch.translations["row"])
    return _by_call(batch, rows, join(translation, len(rows)), separator)


def _by_call(batch: Batch, rows: Integers, texts: Coded, separator: str) -> Coded:
    alone = firsts(rows) & lasts(rows)
    shared = rows[~alone]
    starts = np.flatnonzero(firsts(shared))
    lists = join_lists(texts.take(~alone), np.r_[starts, len(shared)], separator)
    return scatter([(rows[alone], texts.take(alone)), (shared[starts], lists)], batch.count)


def fate(batch: Batch, table: pa.Table) -> Coded:
    """What became of each call that has not returned; null for the rest."""
    process = coded(table["process"])
    fates = [FATES[batch.processes[number].running] for number in process.values.to_pylist()]
    column = Coded(pa.array(fates, BYTES), process.codes)
    return column.only(~present(table["duration_ns"]))


def injected(batch: Batch, before: str, after: str) -> list[Piece]:
    """The fault that each call was given. Nothing at all in a batch that has none."""
    column = batch.calls["injected"]
    if column.null_count == len(column):
        return []
    return [coded(column).map(scalars.bare).between(before, after)]


def threads(batch: Batch, table: pa.Table, form: str) -> Coded:
    """`form` filled in with each row's pid and tid."""
    pairs = coded(numbers(table["process"]).astype(np.int64) << 32 | numbers(table["tid"]))
    ids = (divmod(pair, 1 << 32) for pair in pairs.values.to_pylist())
    texts = [form.format(batch.processes[process].pid, tid) for process, tid in ids]
    return Coded(pa.array(texts, BYTES), pairs.codes)


def places(batch: Batch, table: pa.Table, render: Callable[[Process], str]) -> list[Coded]:
    """In a job's trace, the text for each row's rank and host."""
    if not is_job(batch.processes):
        return []
    processes = coded(table["process"])
    texts = [render(batch.processes[number]) for number in processes.values.to_pylist()]
    return [Coded(pa.array(texts, BYTES), processes.codes)]


def with_marks(batch: Batch, calls: list[Piece], marks: list[Piece]) -> Iterator[pa.Array]:
    """The lines of a batch's calls and range marks, in the order in which they were made."""
    serials = batch.frame.serial[~batch.frame.hidden], numbers(batch.marks["serial"])
    lines = join(calls, len(batch.calls)), join(marks, len(batch.marks))
    return interleave(list(zip(serials, lines, strict=True)))


class Registrars:
    """Remembers numbers about the calls that take a callback, for when it runs."""

    def __init__(self) -> None:
        self._kept: list[Integers] = []

    def add(self, batch: Batch, *columns: Integers) -> None:
        """The columns have a value for each row of the batch's frame."""
        frame = batch.frame
        parts = (rows for _, rows in frame.groups(_registers))
        rows = np.sort(np.concatenate([np.empty(0, np.intp), *parts]))
        rows = rows[~frame.hidden[rows] & (rows >= frame.again)]
        if len(rows) or not self._kept:
            self._kept.append(np.array([column[rows] for column in (frame.id, *columns)]))

    def of(self, batch: Batch) -> tuple[Integers, Integers]:
        """The rows of the batch's callbacks, and the columns for the calls that registered them."""
        by = np.full(0, NONE)
        if batch.registered_by is not None:
            by = batch.registered_by[~batch.frame.hidden]
        rows = np.flatnonzero(by >= 0)
        if len(rows):
            self._kept = [np.concatenate(self._kept, axis=1)]
        at = find(self._kept[0][0], by[rows])
        return rows[at != NONE], self._kept[0][1:, at[at != NONE]]


def _registers(signature: Signature) -> bool:
    return any(isinstance(p.shape, Callback) for p in signature.function.parameters)
