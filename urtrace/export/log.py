"""One line for each call, for people to read."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from urtrace.analysis.batch import Batch, Group
from urtrace.analysis.sites import Sites
from urtrace.export import calls, scalars
from urtrace.export.columns import (
    BYTES,
    Coded,
    Integers,
    coded,
    glue,
    numbers,
    present,
    scatter,
)
from urtrace.export.pieces import Piece, Plain
from urtrace.export.rows import join, join_in_blocks
from urtrace.export.values import Text
from urtrace.read.arrays import divided
from urtrace.read.arrow import arrow, texts
from urtrace.read.process import Process

_TEXT = Text()
_THOUSAND = pa.array([f"{n:03}" for n in range(1000)], BYTES)
_DURATION_WIDTH = 8


def origin_of(processes: list[Process]) -> int:
    """What times are counted from: when the first process began to record."""
    return min((process.start_ns for process in processes if process.began), default=0)


def seconds(time_ns: int) -> str:
    return "{}.{:06}".format(*divmod(max(0, time_ns) // 1000, 10**6))


class TextLog:
    def __init__(self) -> None:
        self._origin = 0
        self._registrars = calls.Registrars()
        self.sites = Sites()

    def blocks(self, batch: Batch) -> Iterator[pa.Array]:
        pieces, marks = self.lines(batch), batch.marks
        if not len(marks):
            return join_in_blocks(pieces, len(batch.calls))
        edge = Coded(pa.array(["end range ", "begin range "], BYTES), numbers(marks["begins"]) * 1)
        marked: list[Piece] = [
            *self._clock(numbers(marks["time_ns"])),
            *calls.places(batch, marks, _place),
            calls.threads(batch, marks, " {}:{}"),
            *(" " * (_DURATION_WIDTH + 3), edge, _TEXT.render(marks["name"]), "\n"),
        ]
        return calls.with_marks(batch, pieces, marked)

    def skip(self, batch: Batch) -> None:
        """Notes what later lines need of a batch that is not printed here."""
        self.sites.of(batch)
        self._note_registrars(batch)

    def ending(self, losses: dict[str, int]) -> str:
        return "".join(f"lost: {cause}: {count}\n" for cause, count in losses.items())

    def lines(self, batch: Batch) -> list[Piece]:
        """The pieces of each call's line."""
        table = batch.calls
        self._origin = self._origin or origin_of(batch.processes)
        duration = _durations(table["duration_ns"])
        results = coded(table["result"]).map(scalars.bare).between(" -> ")
        depth = numbers(table["depth"]).astype(np.int32)
        indents = pa.array(["  " * (n + 1) for n in range(depth.max(initial=0) + 1)], BYTES)
        return [
            *self._clock(numbers(table["start_ns"])),
            *calls.places(batch, table, _place),
            calls.threads(batch, table, " {}:{} "),
            duration,
            Coded(indents, depth),
            calls.by_group(batch, partial(_describe, batch, results)),
            calls.translation_text(batch).between("  [", "]"),
            self._registration(batch),
            *calls.injected(batch, "  (injected ", ")"),
            *self._places(batch, depth),
            "\n",
        ]

    def _clock(self, time_ns: Integers, width: int = 4) -> list[Piece]:
        milliseconds, micro = divided(np.maximum(time_ns - self._origin, 0) // 1000, 1000)
        return [coded(milliseconds).map(lambda v: _milliseconds(v, width)), Coded(_THOUSAND, micro)]

    def _places(self, batch: Batch, depth: Integers) -> list[Piece]:
        """A call beneath another from the same line does not repeat it."""
        ids = self.sites.of(batch)
        if not len(self.sites):
            return []
        places = Coded(scalars.bare(texts(self.sites.places())), np.maximum(ids, 0))
        repeated = (depth > 0) & (ids == np.roll(ids, 1))
        return [places.between("  at ").only((ids >= 0) & ~repeated)]

    def _note_registrars(self, batch: Batch) -> None:
        self._registrars.add(batch, batch.frame.signature, batch.frame.start)

    def _registration(self, batch: Batch) -> Coded:
        self._note_registrars(batch)
        rows, (signatures, starts) = self._registrars.of(batch)
        called = coded(signatures)
        names = [batch.frame.signatures[number].name for number in called.values.to_pylist()]
        name = Coded(scalars.bare(texts(names)), called.codes)
        time = self._clock(starts, width=0)
        text = join(["  (registered by ", name, " at ", *time, ")"], len(rows))
        return scatter([(rows, text)], len(batch.calls))


def _place(process: Process) -> str:
    return f" {'' if process.rank is None else process.rank}@{scalars.printable(process.host)}"


def _describe(batch: Batch, results: Coded, group: Group) -> list[Plain]:
    """`function(inputs) -> result, outputs`. An output that was not written is left out."""
    function = group.signature.function
    pieces: list[Plain] = [scalars.printable(function.name), "("]
    pieces += [*_TEXT.fields(*calls.arguments(group, calls.INPUT)), ")"]
    pieces.append(results.select(group.rows))
    separator = ", " if function.status else " -> "
    for name, column in zip(*calls.arguments(group, calls.OUTPUT), strict=True):
        if name != function.status and column.null_count < len(column):
            pieces.append(_TEXT.render(column).between(separator + _TEXT.key(name)))
            separator = ", "
    if batch.frame.unreturned:
        rows = batch.calls.select(["duration_ns", "process"]).take(group.rows)
        pieces.append(calls.fate(batch, rows).between(" -> "))
    if function.enqueues and (kernels := calls.kernel_names(group)) is not None:
        pieces.append(kernels.map(scalars.quoted).between("  kernel "))
    return pieces


def _durations(column: pa.ChunkedArray) -> Coded:
    """From a microsecond up, the last two digits are never shown."""
    exact = numbers(column)
    rounded = np.where(exact < 1000, exact, exact // 100 * 100)
    return coded(arrow(rounded, ~present(column))).map(_padded_durations)


def _padded_durations(values: pa.Array) -> pa.Array:
    text = Coded(scalars.durations(numbers(values)), np.arange(len(values)))
    return scalars.padded(text.only(present(values)).or_else("-").plain(), _DURATION_WIDTH)


def _milliseconds(values: pa.Array, width: int) -> pa.Array:
    whole, thousandths = np.divmod(numbers(values), 1000)
    return glue(
        scalars.padded(scalars.decimal(pa.array(whole)), width), ".", _THOUSAND.take(thousandths)
    )
