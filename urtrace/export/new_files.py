"""Outputs that replace nothing, and hold their contents only once they are whole."""

import contextlib
import os
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from urtrace.errors import UrtraceError

STDOUT = "-"


def clean_up_if_terminated() -> None:
    """For a command: SIGTERM unwinds as Ctrl-C does, so that it leaves no draft behind."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))


@contextlib.contextmanager
def new_file(path: str | Path) -> Iterator[BinaryIO]:
    if path == STDOUT:
        yield sys.stdout.buffer
        return
    with _refusing(path):
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
    with contextlib.ExitStack() as undo:
        undo.callback(os.unlink, path)
        descriptor, draft = tempfile.mkstemp(prefix=".urtrace-", dir=Path(path).parent)
        undo.callback(os.unlink, draft)
        with open(descriptor, "wb") as file:
            yield file
        os.replace(draft, path)
        undo.pop_all()


@contextlib.contextmanager
def new_directory(path: str | Path) -> Iterator[Path]:
    """A directory to fill. `path` may exist if it is empty."""
    with contextlib.ExitStack() as undo:
        if not os.path.isdir(path) or os.listdir(path):
            with _refusing(path):
                os.mkdir(path, 0o700)
            undo.callback(os.rmdir, path)
        draft = Path(tempfile.mkdtemp(prefix=".urtrace-", dir=path))
        undo.callback(shutil.rmtree, draft)
        yield draft
        for file in draft.iterdir():
            file.rename(Path(path, file.name))
        draft.rmdir()
        undo.pop_all()


@contextlib.contextmanager
def _refusing(path: str | Path) -> Iterator[None]:
    try:
        yield
    except FileExistsError:
        raise UrtraceError(f"{str(path)!r} already exists, and is left as it is") from None
    except OSError as error:
        raise UrtraceError(f"cannot create {str(path)!r}: {error.strerror}") from None
