"""Calls as they end, in the formats of the tool that comes with Unified Runtime."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from urtrace.analysis.batch import Batch, Group
from urtrace.export import calls, scalars
from urtrace.export.columns import (
    BYTES,
    Coded,
    Integers,
    Mask,
    coded,
    data_of,
    glue,
    numbers,
    present,
)
from urtrace.export.pieces import Piece, Plain
from urtrace.export.rows import interleave, join
from urtrace.export.values import Text

_JSON_START = b'{\n "traceEvents": [\n'
# An empty event lets every real one end in a comma.
_JSON_END = b'{"name": "", "cat": "", "ph": "", "pid": "", "tid": "", "ts": ""}\n]\n}\n'


class _Designated(Text):
    null = "nullptr"

    def key(self, name: str) -> str:
        return f".{scalars.printable(name)} = "


@dataclass(frozen=True)
class Printer:
    only: re.Pattern[str] | None
    json: bool
    with_arguments: bool
    print_begin: bool
    profiling: bool
    time_unit: str

    def write(self, batches: Iterable[Batch], file: BinaryIO) -> list[str]:
        """Returns a remark on each thing that the lines do not show."""
        running: dict[int, str] = {}
        file.write(_JSON_START if self.json else b"")
        for batch in batches:
            file.writelines(data_of(block) for block in self._blocks(batch))
            file.flush()
            table = batch.calls.select(["id", "function"])
            for returned in table.filter(batch.again)["id"].to_pylist():
                running.pop(returned, None)
            unfinished = self._shown(batch) & ~present(batch.calls["duration_ns"])
            running.update(zip(*table.filter(unfinished).to_pydict().values(), strict=True))
        file.write(_JSON_END if self.json else b"")
        file.flush()
        lost = [f"lost: {cause}: {count}" for cause, count in batch.losses.items()]
        return [f"{name} had not returned" for name in running.values()] + lost

    def _blocks(self, batch: Batch) -> Iterator[pa.Array]:
        table, shown = batch.calls, self._shown(batch)
        if not shown.any():
            return
        rows = len(table)
        start, duration = numbers(table["start_ns"]), numbers(table["duration_ns"])
        name = coded(table["function"]).map(scalars.bare)
        number = coded(pc.add(table["id"], 1)).map(scalars.decimal)
        after = self._arguments(batch, calls.INPUT, calls.OUTPUT)
        line: list[Piece] = [name, after]
        if self.json:
            line = _event(batch, after)
        else:
            line += [coded(table["result"]).map(scalars.bare).between(" -> "), ";"]
            if self.profiling:
                line.append(coded(duration).map(self._times).between(" (", ")"))
            if self.print_begin:
                line = ["end(", number, ") - ", *line]
        ended = shown & present(table["duration_ns"])
        events = [((start + duration)[ended], join([*line, "\n"], rows).take(ended))]
        if self.print_begin and not self.json:
            line = ["begin(", number, ") - ", name, self._arguments(batch, calls.INPUT), ";\n"]
            begun = shown & ~batch.again
            events.insert(0, (start[begun], join(line, rows).take(begun)))
        yield from interleave(events)

    def _shown(self, batch: Batch) -> Mask:
        names = coded(batch.calls["function"])
        matches = [not self.only or self.only.fullmatch(n) for n in names.values.to_pylist()]
        return np.array(list(map(bool, matches)), bool)[names.codes]

    def _arguments(self, batch: Batch, *directions: str) -> Coded:
        def describe(group: Group) -> list[Plain]:
            if not self.with_arguments or (
                self.only and not self.only.fullmatch(group.signature.name)
            ):
                return ["(...)"]
            return ["(", *_Designated().fields(*calls.arguments(group, *directions)), ")"]

        return join([calls.by_group(batch, describe)], batch.count)

    def _times(self, durations: pa.Array) -> pa.Array:
        nanoseconds = numbers(durations)
        unit: Integers = scalars.unit_of(nanoseconds)
        if self.time_unit != "auto":
            unit = np.full_like(unit, scalars.UNITS.index(self.time_unit))
        whole, rest = np.divmod(nanoseconds, 1000**unit)
        digits = scalars.decimal(pa.array(rest * 1000 ** (3 - unit) + 10**9))
        fraction = pc.replace_substring_regex(digits, r"^1(\d*[1-9])?0*$", r".\1")
        fraction = pc.if_else(rest != 0, fraction, b"")
        return glue(
            scalars.decimal(pa.array(whole)), fraction, pa.array(scalars.UNITS, BYTES).take(unit)
        )


def _event(batch: Batch, arguments: Coded) -> list[Piece]:
    table = batch.calls

    def microseconds(column: str) -> Coded:
        return coded(numbers(table[column]) // 1000).map(scalars.decimal)

    layer = coded(table["api"]).map(lambda names: scalars.quoted(pc.ascii_upper(names)))
    return [
        *('{"cat": ', layer, calls.threads(batch, table, ', "ph": "X", "pid": {}, "tid": {}')),
        *(', "ts": ', microseconds("start_ns"), ', "dur": ', microseconds("duration_ns")),
        *(', "name": ', coded(table["function"]).map(scalars.quoted)),
        *(', "args": ', arguments.map(scalars.quoted), "},"),
    ]
