"""urtrace.instrument: notes in the trace which OpenTelemetry span is current in each thread.

A span processor would not do. It hears neither of a span that is handed to another thread, nor of
one that is not sampled, and cannot tell a span that was started from one that was made current.
Python tells nobody when a thread changes its context, so this wraps each thing that changes it.
"""

import asyncio
import functools
import importlib
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from ctypes import c_uint64
from importlib.util import find_spec
from threading import get_native_id
from typing import Any

from opentelemetry import context
from opentelemetry.trace import INVALID_SPAN_CONTEXT, SpanContext, get_current_span

from urtrace.record import bridge
from urtrace.record.ranges import Range

Function = Callable[..., Any]
# By the thread's native id, since gevent turns a thread-local into one for each greenlet.
_marked: dict[int, SpanContext] = {}
_handed = ContextVar("the span that gave a pool this job", default=INVALID_SPAN_CONTEXT)


@functools.cache
def instrument() -> None:
    """Put each GPU call under the span that is current in its thread, when the trace is exported.

    It does nothing while the process is not recorded.
    """
    runtime: Any = context._RUNTIME_CONTEXT  # `context.attach` itself is imported by name
    _wrap(runtime, "attach", _switch)
    _wrap(runtime, "detach", _switch)
    _wrap(asyncio.Handle, "_run", _run_handle)
    _wrap(ThreadPoolExecutor, "submit", _submit)
    if find_spec("anyio"):  # whose pool runs the synchronous handlers of FastAPI and Starlette
        _wrap(importlib.import_module("anyio.to_thread"), "run_sync", _run_sync)
    if find_spec("uvloop"):
        _wrap(importlib.import_module("uvloop").Loop, "call_soon", _call_soon)
    os.register_at_fork(after_in_child=_mark_anew)
    _mark()


def _wrap(owner: object, name: str, around: Callable[[Function], Function]) -> None:
    original = getattr(owner, name)
    setattr(owner, name, functools.wraps(original)(around(original)))


def _switch(switch: Function) -> Function:
    def switch_and_mark(argument: Any) -> Any:
        token = switch(argument)
        _mark()
        return token

    return switch_and_mark


def _run_handle(run: Function) -> Function:
    def run_marked(handle: Any) -> None:
        handle._context.run(_mark)
        run(handle)
        _mark()

    return run_marked


def _call_soon(call_soon: Function) -> Function:
    def step(callback: Function, *args: Any) -> None:
        before = _marked.get(get_native_id(), INVALID_SPAN_CONTEXT)
        _mark()
        try:
            callback(*args)
        finally:
            _note(before)

    def call_marked(loop: Any, callback: Function, *args: Any, context: Any = None) -> Any:
        return call_soon(loop, step, callback, *args, context=context)

    return call_marked


def _submit(submit: Function) -> Function:
    return lambda pool, job, /, *args, **kwargs: submit(pool, _hand_over(job), *args, **kwargs)


def _run_sync(run_sync: Function) -> Function:
    async def run_handed_over(func: Function, *args: Any, **kwargs: Any) -> Any:
        return await run_sync(_hand_over(func), *args, **kwargs)

    return run_handed_over


def _hand_over(job: Function) -> Function:
    """The job, to run in another thread under this one's span."""
    if not (span := _current()).is_valid or not bridge.find():
        return job

    def run_under_span(*args: Any, **kwargs: Any) -> Any:
        token = _handed.set(span)
        _mark()
        try:
            return job(*args, **kwargs)
        finally:
            _handed.reset(token)
            _note(INVALID_SPAN_CONTEXT)

    return run_under_span


def _current() -> SpanContext:
    span = get_current_span().get_span_context()
    return span if span.is_valid else _handed.get()


def _mark() -> None:
    _note(_current())


def _note(span: SpanContext) -> None:
    if Range.silenced or not (marks := bridge.find()):
        return
    thread = get_native_id()
    if span is not _marked.pop(thread, INVALID_SPAN_CONTEXT):
        words = span.trace_id >> 64, span.trace_id, span.span_id, span.trace_flags.sampled
        marks.urtrace_span(*map(c_uint64, words))
        if (greenlet := sys.modules.get("greenlet")) and not greenlet.gettrace():
            greenlet.settrace(_on_greenlet_switch)  # which holds for this thread
    if span is not INVALID_SPAN_CONTEXT:
        _marked[thread] = span


def _on_greenlet_switch(_event: str, _greenlets: object) -> None:
    _mark()


def _mark_anew() -> None:
    _marked.clear()
    _mark()
