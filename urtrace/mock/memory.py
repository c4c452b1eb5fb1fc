"""This process's memory, and the collector's functions for faults and callbacks."""

import sys
from functools import cache
from typing import Any, NamedTuple

import _cffi_backend

from urtrace.errors import UrtraceError
from urtrace.record import bridge

# The backend's own FFI reads type names without a C parser, which would take longer to import.
ffi = _cffi_backend.FFI()
# Every address but 0, for the struct module: index it with the address less one.
MEMORY = memoryview(ffi.buffer(ffi.cast("char *", 1), 1 << 62))


class Controls(NamedTuple):
    """As in collectors/faults/control.c."""

    connect: Any
    count: Any
    spec: Any
    call_original: Any
    is_readable: Any
    inject: Any


_TYPES = Controls(
    "void (*)(void *)",
    "char *(*)(char *, int, int)",
    "char *(*)(uint32_t, uint32_t *)",
    "void (*)(uintptr_t)",
    "_Bool (*)(uint64_t, size_t)",
    "char *(*)(char *)",
)


@cache
def controls() -> Controls:
    """Attaches the collector if the process was started without it."""
    import ctypes

    if not bridge.find():
        from urtrace import recording

        recording.attach()
    function = bridge.find().control_faults  # type: ignore[union-attr]
    function.restype = ctypes.c_void_p
    table = ffi.cast("void **", function())
    return Controls._make(ffi.cast(kind, table[i]) for i, kind in enumerate(_TYPES))


def refuse_missed_layers(names: list[str]) -> None:
    """A collector that came late may not see a layer, and then nothing would happen there."""
    recording = sys.modules.get("urtrace.recording")
    missed = recording.missed() if recording else {}
    if "ur" in missed and any(name.startswith("ur") for name in names):
        raise UrtraceError(missed["ur"])


def refuse(problem: Any) -> None:
    if problem:
        raise UrtraceError(ffi.string(problem).decode(errors="backslashreplace"))


def view(address: int, size: int) -> memoryview:
    if size and not (0 < address < 1 << 62 and size > 0 and controls().is_readable(address, size)):
        raise UrtraceError(f"{size} bytes at {address:#x} cannot be read")
    return MEMORY[address - 1 : address - 1 + size]
