"""The mock device of this process, and the variables that give one to another."""

import atexit
import contextlib
import ctypes
import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from functools import cache
from itertools import count

from urtrace.errors import UrtraceError
from urtrace.mock.description import Platform
from urtrace.record import mocking
from urtrace.record.activation import original_environment

_BY_NAME = ("liburtrace-icd.so", *(f"libamdhip64.so{major}" for major in ("", ".5", ".6", ".7")))
_DRIVERS = (
    "libur_adapter_", "libamdhip64", "libamdocl", "libigdrcl", "libintelocl", "libmali",
    "libnvidia-opencl", "libpocl", "libRusticlOpenCL", "libze_intel",
)  # fmt: skip

_settings: list[str] = []  # what `enable` chose, then what each open `using` did


def enable(*platforms: Platform) -> None:
    """Run this process, and those that it starts, on the mock device.

    Call it before the first use of a runtime. Later calls change the platforms' properties.
    With no platform, it keeps those of URTRACE_MOCK, if that is set.
    """
    setting = _setting(platforms) if platforms else os.environ.get("URTRACE_MOCK") or "1"
    if not _settings:
        _refuse_a_real_driver()
    mocking.configure(setting)
    # Once a library is loaded, the dynamic linker knows it by its name. A collector that was
    # started on the mock redirects these names itself.
    if not (_is_loaded("liburtrace-collector") and original_environment().get("URTRACE_MOCK")):
        for name in _BY_NAME:
            ctypes.CDLL(mocking.library_path(name))
    os.environ.update(_variables(setting))
    os.environ.pop("OCL_ICD_FILENAMES", None)
    _settings[:] = [setting]


@contextlib.contextmanager
def using(*platforms: Platform) -> Iterator[None]:
    """Other properties for a while, such as for one test."""
    if not _settings:
        enable()
    _apply(setting := _setting(platforms))
    _settings.append(setting)
    try:
        yield
    finally:
        del _settings[max(1, len(_settings) - 1) :]
        _apply(_settings[-1])


def reset() -> None:
    """Go back to the platforms of `enable`, let all scheduled work end, and count objects afresh.

    Objects stay valid, since libraries keep some from one test to the next.
    """
    if _settings:
        del _settings[1:]
        _apply(_settings[0])
    mocking.library().urtrace_mock_reset()


def advance(nanoseconds: int) -> None:
    """Move the simulated clock forward."""
    if not 0 <= nanoseconds < 1 << 62:
        raise UrtraceError(f"mock: the clock cannot advance by {nanoseconds} ns")
    mocking.library().urtrace_mock_advance(ctypes.c_uint64(nanoseconds))


def objects() -> dict[str, int]:
    """By kind, how many objects were made since `reset` and have not been released."""
    function, number, found = mocking.library().urtrace_mock_count, ctypes.c_uint64(), {}
    function.restype = ctypes.c_char_p
    for kind in count():
        if not (name := function(kind, ctypes.byref(number))):
            break
        if number.value:
            found[name.decode()] = number.value
    return found


def _apply(setting: str) -> None:
    mocking.configure(setting)
    os.environ.update(_variables(setting))


def _variables(setting: str) -> dict[str, str]:
    """As collectors/start/mock.c sets them, and a search path that finds the libraries."""
    platforms = range(setting.count(",") + 1)
    ours = [f'"{mocking.library_path(f"liburtrace-adapter-{i}.so")}"' for i in platforms]
    given = os.environ.get("UR_ADAPTERS_FORCE_LOAD", "").split(",")
    adapters = [path for path in given if path and "liburtrace-adapter-" not in path] + ours
    home = mocking.library_path("")
    directories = [home, *os.environ.get("LD_LIBRARY_PATH", "").split(":")]
    return {
        "URTRACE_MOCK": setting,
        "UR_ADAPTERS_FORCE_LOAD": ",".join(adapters),
        "OCL_ICD_VENDORS": home,
        "ZE_ENABLE_ALT_DRIVERS": mocking.library_path("liburtrace-level-zero.so"),
        "LD_LIBRARY_PATH": ":".join(dict.fromkeys(filter(None, directories))),
    }


def _setting(platforms: tuple[Platform, ...]) -> str:
    paths = []
    for platform in platforms or (Platform(),):
        if not isinstance(platform, Platform):
            raise UrtraceError(f'mock: {platform!r} is not a platform, such as Platform("cuda")')
        text = str(platform).encode(errors="backslashreplace")
        paths.append(os.path.join(_directory(), f"{hashlib.sha256(text).hexdigest()[:16]}.toml"))
        if not os.path.exists(paths[-1]):
            with open(paths[-1], "wb") as file:
                file.write(text)
    return ",".join(paths)


@cache
def _directory() -> str:
    path, owner = tempfile.mkdtemp(prefix="urtrace-mock-"), os.getpid()

    @atexit.register
    def remove() -> None:
        if os.getpid() == owner:  # not a forked child
            shutil.rmtree(path, ignore_errors=True)

    return path


def _loaded() -> set[str]:
    with open("/proc/self/maps", errors="replace") as maps:
        return {line[line.find("/") :].rstrip("\n") for line in maps if "/" in line}


def _is_loaded(name: str) -> bool:
    return any(os.path.basename(path).startswith(name) for path in _loaded())


def _refuse_a_real_driver() -> None:
    ours = os.path.realpath(mocking.library_path(""))
    for path in _loaded():
        if os.path.basename(path).startswith(_DRIVERS) and os.path.dirname(path) != ours:
            raise UrtraceError(f"mock: too late, as this process has already loaded {path}")
