"""The table of calls."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from urtrace.analysis import roles
from urtrace.analysis.injected import KINDS
from urtrace.analysis.nesting import Nest
from urtrace.read import names
from urtrace.read.arrays import NONE, Array, split_by
from urtrace.read.arrow import arrow, texts
from urtrace.read.frame import Frame
from urtrace.read.process import Process
from urtrace.read.signatures import Signature
from urtrace.spec.model import EnumType

Results = tuple[Array, list[str], Array]


class Column(NamedTuple):
    values: Array
    null: Array | None = None
    categories: dict[str, int] | None = None  # if so, the values are codes


class CallColumns:
    """Gives each batch's columns. Codes of names stay the same from batch to batch."""

    def __init__(self) -> None:
        self._apis: dict[str, int] = {}
        self._functions: dict[str, int] = {}
        self._results: dict[str, int] = {}

    def of(
        self,
        frame: Frame,
        nest: Nest,
        registered_by: Array | None,
        injected: Array,
        results: Results,
        processes: list[Process],
    ) -> dict[str, Column]:
        api, function = np.full((2, len(frame.signatures)), NONE, np.int32)
        rows = np.flatnonzero(~frame.hidden) if frame.hidden.any() else None

        def shown(column: Array) -> Array:
            return column if rows is None else column.take(rows)

        numbers = shown(frame.signature)
        for number in frame.shown_called:
            signature = frame.signatures[number]
            api[number] = _code(self._apis, signature.api)
            function[number] = _code(self._functions, signature.name)
        running, (result, _, failed) = ~shown(frame.returned), results
        by = np.full(len(numbers), NONE) if registered_by is None else shown(registered_by)
        pids = np.array([process.pid for process in processes], np.uint32)
        process, result, parent, injected = map(
            shown, (frame.process, result, nest.parent, injected)
        )
        return {
            "id": Column(shown(frame.id)),
            "process": Column(process),
            "pid": Column(pids.take(process)),
            "tid": Column(shown(frame.tid)),
            "api": Column(api.take(numbers), None, self._apis),
            "function": Column(function.take(numbers), None, self._functions),
            "start_ns": Column(shown(frame.start)),
            "duration_ns": Column(shown(frame.duration), running),
            "result": Column(result, result < 0, self._results),
            "failed": Column(shown(failed)),
            "parent": Column(parent, parent < 0),
            "depth": Column(shown(nest.depth)),
            "registered_by": Column(by, by < 0),
            "injected": Column(injected, injected < 0, KINDS),
        }

    def results(self, frame: Frame) -> Results:
        """Each row's code or NONE, the names of the codes, and whether the row has an error."""
        success = np.full(len(frame.signatures), NONE, np.int32)
        for number in frame.shown_called:
            if (signature := frame.signatures[number]).function.status:
                success[number] = _code(self._results, _success(signature))
        result = success.take(frame.signature)
        result[~frame.returned] = NONE
        failed = self._name_failures(frame, result)
        return result, list(self._results), failed

    def _name_failures(self, frame: Frame, result: Array) -> Array:
        """Puts the statuses other than success in `result`. Returns which rows have an error."""
        errors: Array = frame.failed & ~frame.hidden
        failed = np.flatnonzero(errors)
        for number, which in split_by(frame.signature[failed]):
            rows = failed[which]
            codes = frame.statuses(rows)
            statuses, positions = np.unique(codes, return_inverse=True)
            name = names.enum_namer(_statuses(frame.signatures[number]))
            named = [name(status) for status in statuses.tolist()]
            result[rows] = np.array([_code(self._results, text) for text in named])[positions]
            errors[rows] = np.array([roles.is_error(text) for text in named])[positions]
        return errors


def to_arrow(columns: dict[str, Column]) -> pa.Table:
    arrays = []
    for values, null, categories in columns.values():
        array = arrow(values, null)
        if categories is not None:
            array = pa.DictionaryArray.from_arrays(array, texts(list(categories)), safe=False)
        arrays.append(array)
    return pa.Table.from_arrays(arrays, list(columns))


def _code(codes: dict[str, int], name: str) -> int:
    return codes.setdefault(name, len(codes))


def _statuses(signature: Signature) -> EnumType:
    spec = signature.spec
    return spec.enums[spec.status] if spec.status else EnumType(4, {})


def _success(signature: Signature) -> str:
    return next((name for name, value in _statuses(signature).values.items() if not value), "0")
