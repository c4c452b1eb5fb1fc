"""Pauses and resumes the processes that write a trace."""

import contextlib
import os

from urtrace.errors import UrtraceError
from urtrace.record.directory import FORMAT, manifest_field, write_new

_MAGIC = b"urtproc1"
_PAUSED_AT = 40


def set_paused(trace: str, *, paused: bool) -> None:
    _check(trace)
    # The marker first. A process looks for it after making its file, so one that is starting
    # is either in the listing below or sees the marker.
    marker = os.path.join(trace, "paused")
    if paused:
        write_new(marker)
    else:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(marker)
    processes = os.path.join(trace, "processes")
    if os.path.isdir(processes):
        for entry in list(os.scandir(processes)):
            if entry.is_file(follow_symlinks=False):
                _set_flag(entry.path, paused=paused)


def _set_flag(path: str, *, paused: bool) -> None:
    with contextlib.suppress(FileNotFoundError), open(path, "r+b", buffering=0) as file:
        header = file.read(_PAUSED_AT + 4)
        if header.startswith(_MAGIC) and len(header) == _PAUSED_AT + 4:
            os.pwrite(file.fileno(), int(paused).to_bytes(4, "little"), _PAUSED_AT)


def _check(trace: str) -> None:
    if (found := manifest_field(trace, "format")) is None:
        raise UrtraceError(f"{trace} is not a trace")
    if found != FORMAT:
        raise UrtraceError(f"{trace} has format {found}; this urtrace knows format {FORMAT}")
