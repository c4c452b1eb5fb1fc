"""Assertions about calls. A failure prints the calls that were made."""

import contextlib
import os
import warnings
from collections.abc import Callable
from typing import Any, NoReturn, TypeAlias

import numpy as np
import pandas as pd

from urtrace.analysis.batch import batches
from urtrace.analysis.handles import HARMLESS_LOSSES
from urtrace.errors import UrtraceError, UrtraceWarning
from urtrace.export import chosen_calls
from urtrace.export.log import TextLog
from urtrace.mock.named import nearest
from urtrace.read.signatures import Signature
from urtrace.record.faults import check_function
from urtrace.recording import Recording
from urtrace.spec import model
from urtrace.trace import Trace

Step: TypeAlias = str | tuple[str, dict[str, Any]]
_SHOWN = 60
__tracebackhide__ = True


class Calls:
    """Of a trace, such as one that `urtrace run` made of a C program."""

    def __init__(self, trace: Trace | str | os.PathLike[str]) -> None:
        self._trace = trace if isinstance(trace, Trace) else Trace(trace)

    @property
    def trace(self) -> Trace:
        return self._trace

    @property
    def functions(self) -> list[str]:
        """The name of each call, in order."""
        return list(self.trace.calls["function"])

    def count(self, function: str, /, **expected: Any) -> int:
        """Keywords are parameters, or `result`. A value may be a function that tests one."""
        return len(_matching(self.trace, function, expected))

    def assert_called(self, function: str, times: int | None = None, /, **expected: Any) -> None:
        trace = self.trace
        found = _matching(trace, function, expected)
        if len(found) != times and (times is not None or not found):
            wanted = "at least one call" if times is None else f"{times} call{'s' * (times != 1)}"
            message = f"expected {wanted} of {_written(function, expected)}, found {len(found)}"
            _fail(trace, message, _matching(trace, function, {}))

    def assert_not_called(self, function: str, /, **expected: Any) -> None:
        _refuse_losses(self.trace)
        self.assert_called(function, 0, **expected)

    def assert_order(self, *steps: Step) -> None:
        """These calls were made in this order, with any others between them."""
        trace, matched = self.trace, [-1]
        for number, step in enumerate(steps):
            function, expected = (step, {}) if isinstance(step, str) else step
            later = [call for call in _matching(trace, function, expected) if call > matched[-1]]
            if not later:
                where = f" after the {number} that are marked" if number else ""
                _fail(trace, f"no call of {_written(function, expected)}{where}", matched[1:])
            matched.append(later[0])

    def assert_no_errors(self) -> None:
        trace = self.trace
        _refuse_losses(trace)
        if len(failed := trace.calls[trace.calls["failed"]]):
            first = failed.iloc[0]
            message = f"{len(failed)} failed, first {first['function']} with {first['result']}"
            _fail(trace, message, list(failed["id"]))

    def assert_no_leaks(self, *kinds: str) -> None:
        """Every object made in these calls was released. `kinds` are such as "buffer"."""
        trace = self.trace
        _refuse_losses(trace)
        handles = trace.handles
        for kind in set(kinds) - KINDS:
            raise UrtraceError(f"there is no kind of object '{kind}'; {nearest(kind, KINDS)}")
        # In a program that has not ended, `leaked` is null for what is still held.
        held = handles[handles["leaked"].fillna(True) & handles["created_by"].notna()]
        if len(held := held[held["kind"].isin(kinds)] if kinds else held):
            names = ", ".join(held["name"][:_SHOWN])
            _fail(trace, f"{len(held)} not released: {names}", list(held["created_by"]))


class RecordedCalls(Calls):
    """Of this process, from now until whenever they are looked at."""

    def __init__(self) -> None:
        self._recording = Recording().__enter__()

    @property
    def trace(self) -> Trace:
        return self._recording.so_far()

    def clear(self) -> None:
        """Forget the calls so far, such as those that set a test up."""
        self.close()
        self._recording = Recording().__enter__()

    def close(self) -> None:
        with warnings.catch_warnings(action="ignore", category=UrtraceWarning):
            self._recording.__exit__()


KINDS = frozenset(
    "accelerator adapter allocation buffer command command_buffer context device event "  # noqa: SIM905
    "executable_graph external_memory graph graph_node graphics_resource image image_memory "
    "kernel link_state loader_config physical_memory platform pool program queue sampler "
    "semaphore user_object".split()
)


def _matching(trace: Trace, function: str, expected: dict[str, Any]) -> list[int]:
    """A name that is misspelt is refused, or an assertion that it was not called would hold."""
    calls = trace.calls[trace.calls["function"] == function]
    if calls.empty:
        check_function(function)
    if not expected:
        return list(calls["id"])
    table = trace.args(function)
    if "result" not in table:
        table = table.merge(calls[["id", "result"]], on="id")
    for name, wanted in expected.items():
        if name not in table:
            raise UrtraceError(f"{function} has no {name}; {nearest(name, table.columns)}")
        test = _enum_test(trace._signature(function, None), name, wanted) or wanted
        table = table[np.array([_fits(value, test) for value in table[name]], bool)]
    return list(table["id"])


def _enum_test(signature: Signature, name: str, wanted: Any) -> Callable[[Any], bool] | None:
    """For an enum or a result that is given by name. Flags may come in any order."""
    shapes = {parameter.name: parameter.shape for parameter in signature.function.parameters}
    shape, status = shapes.get(name), signature.spec.status if name == "result" else None
    enum = shape.name if isinstance(shape, model.Enum) else None if shape else status
    if not enum or not isinstance(wanted, str):
        return None
    known, names = signature.spec.enums[enum].values, set(wanted.replace(" ", "").split("|"))
    for unknown in filter(str.isidentifier, names - known.keys()):
        raise UrtraceError(f"{name} cannot be {unknown}; {nearest(unknown, known)}")
    # Of two names for one value, the trace shows the first.
    shown = {value: first for first, value in reversed(known.items())}
    names = {shown[known[given]] if given in known else given for given in names}
    return lambda value: set(str(value).split("|")) == names


def _fits(value: Any, wanted: Any) -> bool:
    if value is pd.NA or (isinstance(value, float) and np.isnan(value)):
        value = None
    if callable(wanted):
        with contextlib.suppress(*[TypeError] * (value is None)):
            return bool(wanted(value))
        return False
    if isinstance(wanted, dict) and isinstance(value, dict):
        return all(name in value and _fits(value[name], part) for name, part in wanted.items())
    if isinstance(wanted, list | tuple) and isinstance(value, list | tuple):
        return len(value) == len(wanted) and all(map(_fits, value, wanted))
    return bool(value == wanted)


def _written(function: str, expected: dict[str, Any]) -> str:
    listed = ", ".join(f"{name}={value!r}" for name, value in expected.items())
    return f"{function}({listed})" if listed else function


def _refuse_losses(trace: Trace) -> None:
    if lost := set(trace.losses["cause"]) - HARMLESS_LOSSES:
        raise AssertionError(f"that cannot be told, as the trace has {', '.join(sorted(lost))}")


def _fail(trace: Trace, message: str, marked: list[int]) -> NoReturn:
    """Of many calls, it shows the marked ones and then the last."""
    count = len(trace.calls)
    chosen = dict.fromkeys([*marked[:_SHOWN], *range(count - 1, max(-1, count - 1 - _SHOWN), -1)])
    ids = sorted(list(chosen)[:_SHOWN])
    lines = chosen_calls.lines(batches(trace.source), np.array(ids, np.int64), TextLog())
    shown = [f"{'>' if n in marked else ' '} {line}" for n, line in zip(ids, lines, strict=True)]
    heading = "The calls:" if len(ids) == count else f"{len(ids)} of the {count:,} calls:"
    raise AssertionError("\n".join([message, heading if count else "No calls were made.", *shown]))
