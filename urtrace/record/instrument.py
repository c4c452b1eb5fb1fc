"""urtrace.instrument: notes in the trace which OpenTelemetry span is current in each thread.

A span processor would not do. It hears neither of a span that is handed to another thread, nor of
one that is not sampled, and cannot tell a span that was started from one that was made current.
"""

import asyncio
import functools
import os
import threading
from collections.abc import Callable
from ctypes import c_uint64
from typing import Any

from opentelemetry import context
from opentelemetry.trace import INVALID_SPAN_CONTEXT, get_current_span

from urtrace.record import bridge
from urtrace.record.ranges import Range


class _Thread(threading.local):
    marked = INVALID_SPAN_CONTEXT


_thread = _Thread()


@functools.cache
def instrument() -> None:
    """Put each GPU call under the span that is current in its thread, when the trace is exported.

    It does nothing while the process is not recorded.
    """
    runtime: Any = context._RUNTIME_CONTEXT
    runtime.attach, runtime.detach = _then_mark(runtime.attach), _then_mark(runtime.detach)
    run = asyncio.Handle._run

    def run_in_context(handle: Any) -> None:  # an event loop switches contexts behind our back
        handle._context.run(_mark)
        run(handle)
        _mark()

    asyncio.Handle._run = run_in_context  # type: ignore[assignment, method-assign]
    os.register_at_fork(after_in_child=_mark_anew)
    _mark()


def _then_mark(switch: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def switch_and_mark(argument: Any) -> Any:
        token = switch(argument)
        _mark()
        return token

    return switch_and_mark


def _mark() -> None:
    span = get_current_span().get_span_context()
    if span is not _thread.marked and not Range.silenced and (marks := bridge.find()):
        _thread.marked = span
        words = span.trace_id >> 64, span.trace_id, span.span_id, span.trace_flags.sampled
        marks.urtrace_span(*map(c_uint64, words))


def _mark_anew() -> None:
    _thread.marked = INVALID_SPAN_CONTEXT
    _mark()
