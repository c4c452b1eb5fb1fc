"""urtrace.range: a named span around the calls inside it."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

from urtrace.record import bridge

Function = TypeVar("Function", bound=Callable[..., Any])


class Range:
    """A context manager or a decorator. It does nothing while the process is not recorded."""

    __slots__ = ("_name",)
    # Between the blocks of a process that attached late, there is no trace to put a range in.
    silenced = False

    def __init__(self, name: str) -> None:
        if not isinstance(name, str):
            raise TypeError('a range needs a name, as in urtrace.range("solve")')
        self._name = name.encode(errors="backslashreplace").replace(b"\0", b"\\x00")

    def __enter__(self) -> None:
        if not Range.silenced and (marks := bridge.find()):
            marks.urtrace_range_begin(self._name)

    def __exit__(self, *_: object) -> None:
        if not Range.silenced and (marks := bridge.find()):
            marks.urtrace_range_end(self._name)

    def __call__(self, function: Function) -> Function:
        def call(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return function(*arguments, **keywords)

        async def wait(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return await function(*arguments, **keywords)

        def iterate(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return (yield from function(*arguments, **keywords))

        wrapper: Callable[..., Any] = call
        if inspect.iscoroutinefunction(function):
            wrapper = wait
        elif inspect.isgeneratorfunction(function):
            wrapper = iterate
        return cast(Function, functools.wraps(function)(wrapper))
