"""Runs the file of --plugin inside the program. collectors/faults/embed.c calls this."""

import atexit
import contextlib
import ctypes
import io
import os
import sys
import threading
import traceback
import types

from urtrace.mock import callbacks
from urtrace.record.activation import NATIVE

_NAME = "urtrace_plugin"
_lock = threading.RLock()


def load(path: str, *, embedded: bool) -> None:
    """Every thread that makes a call meanwhile waits here."""
    with _lock:
        if _NAME in sys.modules:
            return
        if embedded:
            sys.argv = [path]
            for stream in (sys.stdout, sys.stderr):
                if isinstance(stream, io.TextIOWrapper):
                    stream.reconfigure(encoding="utf-8", errors=stream.errors, line_buffering=True)
        callbacks.on_failure.append(_fail_the_program)
        sys.path.append(os.path.dirname(path))
        module = sys.modules[_NAME] = types.ModuleType(_NAME)
        module.__file__ = path
        try:
            with open(path, "rb") as file:
                exec(compile(file.read(), path, "exec"), vars(module))
        except BaseException as error:  # noqa: BLE001
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
            print("urtrace: the plugin raised:", file=sys.stderr)
            traceback.print_exception(error)
            _flush()
            os._exit(2)


def finish() -> None:
    """What the end of an interpreter would do for the plugin."""
    atexit._run_exitfuncs()
    _flush()


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError, AttributeError):
            stream.flush()


def _fail_the_program() -> None:
    library = ctypes.CDLL(os.path.join(NATIVE, "liburtrace-python.so"))
    ctypes.c_int.in_dll(library, "urtrace_callback_failed").value = 1
