"""A trace at one moment: its processes, and where its chunks are."""

import copy
import fcntl
import os
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import msgspec

from urtrace.errors import UrtraceError
from urtrace.read import chunks, files, pack
from urtrace.read.arrays import Array
from urtrace.read.chunks import Chunk
from urtrace.read.contents import Contents
from urtrace.read.counters import Counters
from urtrace.read.process import MAX_SIZE, Process, decode, number, read_counters, read_process
from urtrace.read.signatures import Catalog

FORMAT = 1
MAX_MANIFEST = 16 << 20


class _Version(msgspec.Struct):
    format: int


class Source:
    def __init__(self, path: str | os.PathLike[str], *, growing: bool = False) -> None:
        self.path = Path(path).absolute()
        packed = pack.open_pack(str(path)) if pack.is_pack(str(path)) else None
        self.files: files.Files = packed.files if packed else files.Directory(str(self.path))
        self.fixed = bool(packed)  # it cannot be followed
        self.command = _read_manifest(Path(path), packed)
        self.counters: Callable[[], Counters] = Counters  # for each pass
        self.first_process = 0  # of a part: the number of its first process in the whole
        self._empty()
        if packed:
            self._take(packed)
        else:
            self.refresh(growing=growing)

    def _empty(self) -> None:
        self.contents = Contents(self.files)
        self.catalog = Catalog(self.contents)
        self.processes: list[Process] = []
        self.process_numbers: dict[str, int] = {}
        self.lane_numbers: dict[tuple[str, int], int] = {}
        self.function_tables: dict[str, Array] = {}
        self.chunks: dict[tuple[str, int, int], Chunk] = {}
        self.missing: dict[str, int] = {}  # by process: calls that it wrote, in no chunk found
        self.spare: tuple[int, ...] = ()
        self.bad_files: set[str] = set()
        self._clock_offsets: dict[str, int] = {}
        self._scanned: dict[str, int] = {}
        self._found: dict[tuple[str, int, int], int] = {}
        self._found_calls: Counter[str] = Counter()

    def split(self, groups: Iterable[list[Process]]) -> list["Source"]:
        """For each group, the trace as if it held only those processes."""
        by_process: dict[str, list[Chunk]] = {}
        for chunk in self.chunks.values():
            by_process.setdefault(chunk.process, []).append(chunk)
        parts = []
        for group in groups:
            parts.append(part := copy.copy(self))
            part._empty()
            part.fixed, part.spare, part.bad_files = True, self.spare, self.bad_files
            part.missing = {p.name: self.missing.get(p.name, 0) for p in group}
            part.processes = list(group)
            part.process_numbers = {p.name: at for at, p in enumerate(group)}
            part._add_chunks({c.key: c for p in group for c in by_process.get(p.name, ())})
            part.contents, part.catalog = self.contents, self.catalog
            part.function_tables = {p.name: self.function_tables[p.name] for p in group}
        return parts

    def __copy__(self) -> "Source":
        twin = object.__new__(Source)
        vars(twin).update(vars(self))
        return twin

    def __getstate__(self) -> dict[str, Any]:
        """The specs are large, and a worker can read them itself."""
        rebuilt = "contents", "catalog", "function_tables"
        return {name: value for name, value in vars(self).items() if name not in rebuilt}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if not os.access(self.path, os.R_OK):
            host = os.uname().nodename
            raise UrtraceError(f"the worker on {host} cannot read {str(self.path)!r}")
        self.contents = Contents(self.files)
        self.catalog = Catalog(self.contents)
        self.function_tables = {p.name: self.catalog.table(p) for p in self.processes}

    def refresh(self, *, growing: bool) -> list[Chunk]:
        """Looks again, and gives the chunks that are new or may have changed."""
        try:
            return [] if self.fixed else self._refresh(growing)
        except OSError as error:
            raise UrtraceError(f"cannot read {error.filename!r}: {error.strerror}") from None

    def _refresh(self, growing: bool) -> list[Chunk]:
        # While a process runs, its count must be read before its chunks, and its notes after.
        before = self._read_processes(files.names(f"{self.path}/processes"))
        fresh = self._copy_live()
        for chunk in self._scan_calls():
            owner = before.get(chunk.process)
            if chunk.whole:
                self._scanned[chunk.path] = chunk.offset + chunk.size
            elif growing or (owner and owner.running):
                continue
            self._found_calls[chunk.process] += chunk.visible - self._found.get(chunk.key, 0)
            self._found[chunk.key] = chunk.visible
            if chunk.whole or chunk.key not in fresh:
                fresh[chunk.key] = chunk
        self._add_chunks(fresh)
        for name, process in before.items():
            self.missing[name] = max(0, process.written - self._found_calls[name])
        writers = {chunk.process for chunk in fresh.values()}
        self._add_processes(before | self._read_processes(sorted(writers)), writers)
        self.spare = read_counters(self.files)
        return list(fresh.values())

    def _take(self, packed: pack.Pack) -> None:
        self._add_chunks({chunk.key: chunk for chunk in packed.chunks})
        self.missing, self.spare = packed.contents.missing, read_counters(self.files)
        self.bad_files = set(map(str, range(packed.contents.unreadable)))
        read = {}
        for name in self.files.names("processes"):
            # Bytes that are not UTF-8 were packed as escapes, four times as long.
            if process := decode(name, self.files.read(f"processes/{name}", 4 * MAX_SIZE) or b""):
                process.running = packed.contents.running.get(name, False)
                read[name] = process
            else:
                self.bad_files.add(f"processes/{name}")
        self._add_processes(read, {chunk.process for chunk in packed.chunks})

    def _add_chunks(self, fresh: dict[tuple[str, int, int], Chunk]) -> None:
        self.chunks |= fresh
        for name, lane, _ in fresh:
            self.lane_numbers.setdefault((name, lane), len(self.lane_numbers))

    def _read_processes(self, names: list[str]) -> dict[str, Process]:
        read = {name: read_process(f"{self.path}/processes/{name}") for name in names}
        for name, process in read.items():
            path = f"{self.path}/processes/{name}"
            if process or _is_blank(path):
                self.bad_files.discard(path)
            else:
                self.bad_files.add(path)
        return {name: process for name, process in read.items() if process}

    def _add_processes(self, read: dict[str, Process], writers: set[str]) -> None:
        nameless = [Process(name) for name in writers - read.keys() - self.process_numbers.keys()]
        images: dict[tuple[str, int], Process] = {}
        processes = list(self.processes)  # batches keep the list that they were given
        for process in sorted([*read.values(), *nameless], key=lambda p: (p.start_ns, p.name)):
            clock = process.boot or process.name
            process.clock_offset = self._clock_offsets.setdefault(clock, process.clock_offset)
            if replaced := images.get((clock, process.pid)):
                replaced.running = False
            images[clock, process.pid] = process
            at = self.process_numbers.setdefault(process.name, len(processes))
            processes[at : at + 1] = [process]
            self.function_tables[process.name] = self.catalog.table(process)
        self.processes = processes

    def _copy_live(self) -> dict[tuple[str, int, int], Chunk]:
        found = {}
        for path, process, lane in self._lane_files("live", 1):
            try:
                if chunk := chunks.copy_live(path, process, lane):
                    found[chunk.key] = chunk
            except FileNotFoundError:
                pass  # written out since it was listed
            except OSError:
                self.bad_files.add(path)
        return found

    def _scan_calls(self) -> list[Chunk]:
        found: list[Chunk] = []
        for path, process, lane in self._lane_files("calls", 2):
            try:
                found += chunks.scan(path, process, lane, self._scanned.get(path, 0))
            except FileNotFoundError:
                pass  # the flight recorder removed it
            except OSError:
                self.bad_files.add(path)
        return found

    def _lane_files(self, folder: str, numbers: int) -> list[tuple[str, str, int]]:
        found = []
        for name in files.names(f"{self.path}/{folder}"):
            process, *rest = name.rsplit(".", numbers)
            if len(rest) == numbers and (lane := number(rest[0])) is not None:
                found.append((f"{self.path}/{folder}/{name}", process, lane))
        return found

    def start_of(self, chunk: Chunk) -> int:
        """The chunk's base time, from the Unix epoch."""
        return chunk.base + self.processes[self.process_numbers[chunk.process]].clock_offset


def all_ended(trace: str | os.PathLike[str], known: Iterable[Process] | None = None) -> bool:
    """Whether no process of the trace may still be running, and none is to come. Unless they are
    `known`, it reads the processes."""
    if is_being_run(trace):
        return False
    if known is None:
        names = files.names(f"{trace}/processes")
        known = filter(None, (read_process(f"{trace}/processes/{name}") for name in names))
    states = {process.running for process in known}
    # With no process, a first may yet come, unless `urtrace run` has ended and said so.
    ended = states == {False} if states else os.path.exists(f"{trace}/empty")
    return ended or pack.is_pack(str(trace))


def is_being_run(trace: str | os.PathLike[str]) -> bool:
    """Whether `urtrace run` is still there, whose command may start another process."""
    try:
        with files.regular_file(f"{trace}/urtrace.json") as (descriptor, _):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _is_blank(path: str) -> bool:
    """Absent or all zeros, as while a process starts."""
    try:
        with files.regular_file(path) as (descriptor, _):
            return not any(os.read(descriptor, 256))
    except OSError as error:
        return isinstance(error, FileNotFoundError)


def _read_manifest(path: Path, packed: pack.Pack | None) -> list[str]:
    shown = repr(str(path))
    try:
        if packed:
            data = packed.files.read("urtrace.json", MAX_MANIFEST) or b""
        else:
            with files.regular_file(f"{path}/urtrace.json") as (descriptor, _):
                data = os.read(descriptor, MAX_MANIFEST)
        version = msgspec.json.decode(data, type=_Version).format
        command = msgspec.json.decode(data).get("command")
    except PermissionError:
        raise UrtraceError(f"cannot read {shown}: permission denied") from None
    except OSError:
        cause = "it has no urtrace.json" if path.exists() else "it does not exist"
        raise UrtraceError(f"{shown} is not a trace: {cause}") from None
    except (ValueError, RecursionError):
        raise UrtraceError(f"{shown} is not a trace: its urtrace.json is damaged") from None
    if version > FORMAT:
        raise UrtraceError(
            f"{shown} has trace format {version}, and this urtrace reads {FORMAT}: upgrade urtrace"
        )
    if version < 1:
        raise UrtraceError(f"{shown} is not a trace: there is no format {version}")
    return [str(word) for word in command] if isinstance(command, list) else []
