"""A process file: who a process was, and what it says it recorded."""

import functools
import os
import struct
import time
from dataclasses import dataclass, field

from urtrace.read import files

HEADER = struct.Struct("<8sIIQqQ24xQ56x16Q")
MAGIC = b"urtproc1"
MAX_SIZE = 1 << 16
MAX_TIME = 1 << 61  # leaves room to add a clock offset in 64 bits
RANK_VARIABLES = ("RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID")


@dataclass
class Process:
    """One process image. Without its file, it has only a name."""

    name: str
    pid: int = 0
    parent_pid: int = 0
    began: int = 0  # on its host's monotonic clock, like `exited`
    exited: int = 0
    clock_offset: int = 0  # to the Unix epoch
    written: int = 0
    counters: tuple[int, ...] = ()
    notes: dict[str, list[str]] = field(default_factory=dict)
    releases: dict[str, str] = field(default_factory=dict)
    running: bool | None = False  # None on another host, where that cannot be told

    @property
    def start_ns(self) -> int:
        return self.began + self.clock_offset

    @property
    def end_ns(self) -> int | None:
        return self.exited + self.clock_offset if self.exited else None

    @property
    def host(self) -> str:
        return self._note("host")

    @property
    def boot(self) -> str:
        return self._note("boot")

    @property
    def executable(self) -> str:
        return self._note("exe")

    @property
    def command(self) -> list[str]:
        return self.notes.get("arg", [])

    @property
    def env(self) -> dict[str, str]:
        return dict(self._pairs("env", "="))

    @property
    def options(self) -> dict[str, str]:
        return {name: value for name, value in self.env.items() if name.startswith("URTRACE_")}

    @property
    def libraries(self) -> list[tuple[str, str]]:
        return self._pairs("library", " ")

    @property
    def unknown(self) -> list[tuple[str, str]]:
        return self._pairs("unknown", " ")

    @property
    def rank(self) -> int | None:
        env = self.env
        ranks = (number(env.get(name, "")) for name in RANK_VARIABLES)
        return next((rank for rank in ranks if rank is not None), None)

    @property
    def clock_error_ns(self) -> int | None:
        """How far its host's wall clock could be from true time, if that is known."""
        microseconds = number(self.env.get("URTRACE_CLOCK_ERROR_US", ""))
        return None if microseconds is None else microseconds * 1000

    def _note(self, key: str) -> str:
        return self.notes.get(key, [""])[0]

    def _pairs(self, key: str, separator: str) -> list[tuple[str, str]]:
        return list(dict.fromkeys(n.partition(separator)[::2] for n in self.notes.get(key, [])))


def number(text: str) -> int | None:
    return int(text) if text.isascii() and text.isdigit() and len(text) < 11 else None


def read_process(path: str) -> Process | None:
    if process := decode(path.rpartition("/")[2], files.read(path, MAX_SIZE)):
        process.running = _is_running(process)
    return process


def decode(name: str, data: bytes) -> Process | None:
    if len(data) < HEADER.size:
        return None
    magic, pid, parent, began, offset, exited, written, *counters = HEADER.unpack_from(data)
    if magic != MAGIC or max(began, exited) >= MAX_TIME or abs(offset) >= 2 * MAX_TIME:
        return None
    notes: dict[str, list[str]] = {}
    # What follows the last zero is a note that is still being written, or was cut off.
    for note in filter(None, _ended_notes(data[HEADER.size :])):
        key, _, value = note.decode(errors="backslashreplace").partition("=")
        notes.setdefault(key, []).append(value)
    return Process(name, pid, parent, began, exited, offset, written, tuple(counters), notes)


def encode(p: Process) -> bytes:
    times = p.began, p.clock_offset, p.exited
    notes = "".join(f"{key}={value}\0" for key, values in p.notes.items() for value in values)
    return HEADER.pack(MAGIC, p.pid, p.parent_pid, *times, p.written, *p.counters) + notes.encode()


def read_counters(trace: files.Files) -> tuple[int, ...]:
    data = trace.read("spare", HEADER.size) or b""
    return HEADER.unpack(data)[7:] if len(data) == HEADER.size else ()


def _ended_notes(data: bytes) -> list[bytes]:
    return data[: data.rfind(b"\0") + 1].rstrip(b"\0").split(b"\0")


def _is_running(process: Process) -> bool | None:
    if process.exited:
        return False
    # A container shares its host's boot but not its pids, and has a host name of its own.
    if (process.boot, process.host) != (_this_boot(), os.uname().nodename):
        return None
    try:
        with open(f"/proc/{process.pid}/stat", "rb") as file:
            state, *fields = file.read().rpartition(b") ")[2].split()
    except (OSError, ValueError):
        return False
    suspended = time.clock_gettime(time.CLOCK_BOOTTIME) - time.monotonic()
    started = int(fields[18]) / os.sysconf("SC_CLK_TCK") - suspended
    is_reused_pid = started > process.began / 1e9 + 0.1
    return state not in b"ZX" and not is_reused_pid


@functools.cache
def _this_boot() -> str:
    with open("/proc/sys/kernel/random/boot_id") as file:
        return file.read().strip()
