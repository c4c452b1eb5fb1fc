"""Makes the next item on another core while one is used."""

import contextlib
import os
import pickle
import signal
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import BinaryIO, TypeVar

from urtrace.errors import UrtraceError

Item = TypeVar("Item")


def read_ahead(items: Iterable[Item]) -> Iterator[Item]:
    rest = iter(items)
    pool, consumer = ThreadPoolExecutor(1), threading.current_thread()
    try:
        made = list(islice(rest, 1))
        while made:
            coming, consumer = pool.submit(list, islice(rest, 1)), threading.current_thread()
            yield made.pop()
            made = coming.result()
    finally:
        # After an error, the garbage collector may end this in any thread, even the pool's own.
        pool.shutdown(wait=threading.current_thread() is consumer)


def read_apart(items: Iterable[Item]) -> Iterator[Item]:
    """As `read_ahead`, in a forked process, which need not take turns at Python's lock. Only for
    our own commands: a user's process may have threads that a fork would catch midway."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            os.close(reading)
            _send(items, os.fdopen(writing, "wb"))
        finally:
            os._exit(0)
    os.close(writing)
    try:
        with os.fdopen(reading, "rb") as pipe:
            while not isinstance(item := pickle.load(pipe), Exception):
                yield item
    except (EOFError, pickle.UnpicklingError):
        raise UrtraceError("a process that read the trace died: is memory short?") from None
    finally:
        with contextlib.suppress(ProcessLookupError, ChildProcessError):  # if SIGCHLD is ignored
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
    if not isinstance(item, StopIteration):
        raise item


def _send(items: Iterable[Item], pipe: BinaryIO) -> None:
    last: Exception = StopIteration()
    try:
        for item in items:
            pickle.dump(item, pipe)
            pipe.flush()
    except Exception as error:  # noqa: BLE001 (the parent raises it)
        last = error
    pickle.dump(last, pipe)
    pipe.flush()
