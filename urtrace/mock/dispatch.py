"""Receives calls from the collector, and runs their callbacks."""

import atexit
import ctypes
import sys
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import cache
from types import TracebackType
from typing import Any, NamedTuple

from urtrace.mock import callbacks
from urtrace.mock.call import AFTER, BEFORE, IDENTITY, REPLACE, Call, call_type
from urtrace.mock.callbacks import Callback
from urtrace.mock.memory import controls, ffi
from urtrace.mock.values import Values, word
from urtrace.spec import codec

# As in collectors/faults/callbacks.c.
_INDEX_BITS, _INTERRUPTED = 12, 8
_INTERPRETER = (
    "PyGILState_GetThisThreadState", "PyGILState_Ensure", "PyGILState_Release", "PyErr_Fetch",
    "PyErr_Restore",
)  # fmt: skip


class _Route(NamedTuple):
    call: type[Call]
    before: tuple[Callback, ...]
    replace: tuple[Callable[[Call], None], ...]
    after: tuple[Callback, ...]


_routes: dict[int, _Route] = {}
_kept: dict[int, list[Any]] = {}  # for the calls that are in the runtime


def forget_routes() -> None:
    global _routes  # noqa: PLW0603
    _routes = {}  # a thread that is making one puts it in the old dict


@cache
def connect() -> Any:
    """The cache keeps the callback alive."""
    deliver = ffi.callback("int(uint32_t, int, uintptr_t)", _deliver, onerror=_escaped)
    api = (ctypes.cast(getattr(ctypes.pythonapi, name), ctypes.c_void_p) for name in _INTERPRETER)
    pointers = [deliver, *(function.value for function in api)]
    controls().connect(ffi.new("void *[]", [ffi.cast("void *", pointer) for pointer in pointers]))
    atexit.register(controls().connect, ffi.NULL)
    return deliver


def _deliver(function: int, stages: int, address: int) -> int:
    kind, before, replace, after = _routes.get(function) or _route(function)
    call, needed = kind(), 0
    call._at, call._stage = address, AFTER if stages == AFTER else BEFORE
    kept: list[Any] = []
    call._kept = kept
    try:
        for callback in after if stages == AFTER else before:
            try:
                callback.function(call)
            except BaseException as error:  # noqa: BLE001
                callback.raised(error, call)
        if stages & REPLACE and replace:
            call._stage, call._replacements, call._has_result = REPLACE, replace[:-1], False
            replace[-1](call)
            needed = REPLACE
    finally:
        call._at = 0
    if kept:
        _kept[word(address + IDENTITY)] = kept
        return needed | AFTER
    if _kept and stages == AFTER:
        _kept.pop(word(address + IDENTITY), None)
    return needed


def _escaped(kind: type[BaseException], error: BaseException, trace: TracebackType) -> int:
    """Ctrl-C belongs to the program, so the collector sends it again."""
    if issubclass(kind, KeyboardInterrupt):
        return _INTERRUPTED
    callbacks.failures.append(error)
    sys.excepthook(kind, error, trace)
    return 0


def _route(function: int) -> _Route:
    routes, kind = _routes, _call_type(function)
    fitting = [c for c in list(callbacks.active) if fnmatchcase(kind.function, c.pattern)]
    before, replace, after = (
        tuple(c for c in fitting if c.stage == stage) for stage in (BEFORE, REPLACE, AFTER)
    )
    routes[function] = _Route(kind, before, tuple(map(_replacement, replace)), after)
    return routes[function]


def _replacement(callback: Callback) -> Callable[[Call], None]:
    def run(call: Call) -> None:
        try:
            if (value := callback.function(call)) is not None and value is not call.result:
                setattr(call, "result" if call._function.status else "returned", value)
        except BaseException as error:  # noqa: BLE001
            callback.raised(error, call)
            # The program must not go on with a success that has no outputs.
            if not call._has_result:
                call.original()

    return run


@cache
def _call_type(function: int) -> type[Call]:
    values = _values(function >> _INDEX_BITS)
    return call_type(values.spec.functions[function % (1 << _INDEX_BITS)], values)


@cache
def _values(plan: int) -> Values:
    size = ffi.new("uint32_t *")
    start = controls().spec(plan << _INDEX_BITS, size)
    return Values(codec.decode(ffi.unpack(start, size[0])))
