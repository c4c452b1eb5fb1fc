"""Python functions that run before, in place of, or after a function of a runtime."""

import contextlib
import sys
import threading
import traceback
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from urtrace.errors import UrtraceError

if TYPE_CHECKING:
    from urtrace.mock.call import Call

Function: TypeAlias = Callable[["Call"], Any]
_STAGES = {"before": 1, "replace": 2, "after": 4}

active: list["Callback"] = []
failures: list[BaseException] = []  # the first of each callback, until `check` raises them
on_failure: list[Callable[[], None]] = []
_lock = threading.RLock()


class Callback:
    """In effect until it is removed. As a `with` block, it is removed at the end, and raises there
    what it raised inside a call."""

    def __init__(self, stage: str, pattern: str, function: Function | None) -> None:
        self.stage, self.pattern = _STAGES[stage], pattern
        self._stage_name = stage
        self._failure: BaseException | None = None
        if not isinstance(pattern, str) or "\0" in pattern:
            raise UrtraceError(f'`{stage}` takes the name of a function: @mock.{stage}("clFinish")')
        if function is not None:
            self(function)

    def __call__(self, function: "Function | Callback") -> Self:
        """As a decorator. Decorators may be stacked."""
        from urtrace.mock import dispatch, memory

        if hasattr(self, "function") or not callable(function):
            raise UrtraceError(f"`{self._stage_name}` takes one function, which is given the call")
        self._beneath = function if isinstance(function, Callback) else None
        self.function: Function = function.function if isinstance(function, Callback) else function
        with _lock:
            dispatch.connect()
            memory.refuse_missed_layers([self.pattern])
            memory.refuse(memory.controls().count(self.pattern.encode(), self.stage, 1))
            active.append(self)
            dispatch.forget_routes()
        return self

    def remove(self) -> None:
        from urtrace.mock import dispatch, memory

        with _lock:
            if self in active:
                memory.controls().count(self.pattern.encode(), self.stage, -1)
                active.remove(self)
                dispatch.forget_routes()
                if self._beneath:
                    self._beneath.remove()

    def raised(self, error: BaseException, call: "Call") -> None:
        """An exception cannot pass through the runtime's caller, so it is kept for later."""
        if isinstance(error, KeyboardInterrupt):
            raise error
        if any(failure is self._failure for failure in failures):
            return
        error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
        # Not by __getattr__, which would slow down every attribute of a call.
        if isinstance(error, AttributeError) and error.obj is call and error.name:
            error.add_note(call._lacks(error.name))
        error.add_note(f"in the `{self._stage_name}` callback of {call.function}")
        self._failure = error
        failures.append(error)
        for action in on_failure:
            action()
        with contextlib.suppress(OSError, ValueError):
            lines = traceback.format_exception(error)
            print("urtrace: a callback raised:\n", *lines, sep="", end="", file=sys.stderr)

    def __enter__(self) -> Self:
        if not hasattr(self, "function"):
            raise UrtraceError(
                f"a `with` block needs both: mock.{self._stage_name}(name, function)"
            )
        return self

    def __exit__(self, *_: object) -> None:
        self.remove()
        if self._failure and self._failure in failures:
            failures.remove(self._failure)
            raise self._failure


def before(name: str, function: Function | None = None) -> Callback:
    """Run `function(call)` first. It may change the inputs. `*` in the name is any text."""
    return Callback("before", name, function)


def replace(name: str, function: Function | None = None) -> Callback:
    """Run `function(call)` in place of the runtime, which `call.original()` still reaches."""
    return Callback("replace", name, function)


def after(name: str, function: Function | None = None) -> Callback:
    """Run `function(call)` last. It may change the outputs and the result."""
    return Callback("after", name, function)


def check() -> None:
    """Raise what callbacks have raised since the last check."""
    __tracebackhide__ = True
    raised = [failures.pop(0) for _ in range(len(failures))]
    if raised:
        raise raised[0] if len(raised) == 1 else BaseExceptionGroup("callbacks raised", raised)
