"""Makes a trace directory, or joins the one that another rank of the job made."""

import contextlib
import fcntl
import itertools
import json
import os
import re
import time
import zlib
from collections.abc import Iterator, Sequence

from urtrace.errors import UrtraceError
from urtrace.record.jobs import Rank

FORMAT = 1
MANIFEST = "urtrace.json"
_SPARE_BYTES = 256
_WAIT_FOR_MANIFEST_S = 10


class _TakenError(UrtraceError):
    pass


def create(output: str | None, command: Sequence[str], rank: Rank | None, *, paused: bool) -> str:
    """Return the absolute path of a trace that is ours to write. Overwrites nothing."""
    manifest: dict[str, object] = {"format": FORMAT}
    if command:
        # JSON has no way to hold bytes that are not UTF-8.
        manifest["command"] = [os.fsencode(a).decode(errors="backslashreplace") for a in command]
    if rank:
        manifest["job"] = rank.job
    if output:
        return _claim(output, manifest, rank, paused=paused)
    name = _fresh_name(command, rank)
    attempts = itertools.count(1)
    while True:
        suffix = f"-{attempt}" if (attempt := next(attempts)) > 1 else ""
        with contextlib.suppress(_TakenError):
            return _claim(name + suffix, manifest, rank, paused=paused)


@contextlib.contextmanager
def being_run(trace: str) -> Iterator[None]:
    """Tells those who follow the trace that more processes may come."""
    with contextlib.ExitStack() as held:
        with contextlib.suppress(OSError):  # some cluster file systems have no locks
            manifest = held.enter_context(open(os.path.join(trace, MANIFEST), "rb"))
            fcntl.flock(manifest, fcntl.LOCK_SH)
        yield


def mark_if_empty(trace: str) -> None:
    """Once a run has ended. With no process to have ended, its followers would wait for a first."""
    processes = os.path.join(trace, "processes")
    if not os.path.isdir(processes) or not os.listdir(processes):
        with contextlib.suppress(OSError):
            write_new(os.path.join(trace, "empty"))


def discard(trace: str) -> None:
    """Undo `create` for a program that never started, so that the name can be used again."""
    for name in (MANIFEST, "paused", "spare"):
        with contextlib.suppress(FileNotFoundError):
            os.unlink(os.path.join(trace, name))


def finishes_last(trace: str, rank: Rank) -> bool:
    """Mark a rank as finished. True for one rank only, once none is running."""
    ranks = os.path.join(trace, "ranks")
    write_new(os.path.join(ranks, f"{rank.number}.done"))
    return others_done(trace, rank) and write_new(os.path.join(ranks, "summarized"))


def others_done(trace: str, rank: Rank) -> bool:
    names = set(os.listdir(os.path.join(trace, "ranks"))) - {str(rank.number)}
    return all(f"{name}.done" in names for name in names if name.isdecimal())


def manifest_field(trace: str, name: str) -> object:
    """None if the manifest is missing or damaged, or lacks the field."""
    if not os.path.isfile(path := os.path.join(trace, MANIFEST)):  # opening a pipe would hang
        return None
    with open(path, "rb") as file:
        try:
            return json.load(file)[name]
        except (ValueError, LookupError, TypeError, RecursionError):
            return None


def write_new(path: str, content: bytes = b"") -> bool:
    """Make a private file. False if it was there already."""
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        return False
    with open(descriptor, "wb") as file:
        file.write(content)
    return True


def _fresh_name(command: Sequence[str], rank: Rank | None) -> str:
    program = re.sub(r"[^\w.+-]", "_", os.path.basename(command[0]))[:40] if command else "shell"
    # Ranks start at different times, and must arrive at the same name.
    when = f"{zlib.crc32(os.fsencode(rank.job)):08x}" if rank else time.strftime("%Y%m%d-%H%M%S")
    return f"urtrace-{program}-{when}"


def _claim(output: str, manifest: dict[str, object], rank: Rank | None, *, paused: bool) -> str:
    try:
        trace = os.path.realpath(output)
        if os.path.exists(trace) and not os.path.isdir(trace):
            raise _TakenError(f"{output} is not a directory")
        os.makedirs(trace, mode=0o700, exist_ok=True)
        names = os.listdir(trace)
        if names and MANIFEST not in names and not _has_spare(trace):
            raise _TakenError(f"{output} is not empty and is not a trace; choose another with -o")
        made = not names and _fill(trace, manifest, paused=paused)
        shared = rank and (made or _job_of(trace) == rank.job) and _claim_rank(trace, rank)
        if not (shared if rank else made):
            raise _TakenError(
                f"{output} holds another run's trace; remove it or choose another with -o"
            )
    except OSError as error:
        raise UrtraceError(f"cannot write a trace to {output}: {error.strerror}") from error
    return trace


def _has_spare(trace: str) -> bool:
    return os.path.exists(os.path.join(trace, "spare"))


def _fill(trace: str, manifest: dict[str, object], *, paused: bool) -> bool:
    """Whoever makes `spare` wins the race. The manifest comes last, and says that all is ready."""
    draft = os.path.join(trace, f".{MANIFEST}.draft")
    try:
        # Written, not just sized: a full disk must not fault the process that maps it.
        if not write_new(os.path.join(trace, "spare"), bytes(_SPARE_BYTES)):
            return False
        if paused:
            write_new(os.path.join(trace, "paused"))
        write_new(draft, json.dumps(manifest).encode())
        os.rename(draft, os.path.join(trace, MANIFEST))
    except OSError:
        with contextlib.suppress(OSError):
            discard(trace)
            os.unlink(draft)
        raise
    return True


def _job_of(trace: str) -> object:
    deadline = time.monotonic() + _WAIT_FOR_MANIFEST_S
    # Listed, because NFS remembers for a while that a name was missing.
    while MANIFEST not in os.listdir(trace):
        if time.monotonic() > deadline:
            return None
        time.sleep(0.005)
    return manifest_field(trace, "job")


def _claim_rank(trace: str, rank: Rank) -> bool:
    os.makedirs(os.path.join(trace, "ranks"), mode=0o700, exist_ok=True)
    return write_new(os.path.join(trace, "ranks", str(rank.number)))
