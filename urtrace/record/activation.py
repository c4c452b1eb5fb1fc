"""The environment that switches the collector on."""

import os
import zlib
from collections.abc import Mapping

from urtrace.errors import UrtraceError
from urtrace.record.settings import Settings

NATIVE = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "_native")
COLLECTOR = "liburtrace-collector.so"
STUB = "liburtrace.so"

# The dynamic linker skips a longer LD_AUDIT entry without a word.
_LONGEST_PATH = 254


def collector() -> str:
    """The library for LD_AUDIT."""
    return _loadable(COLLECTOR, forbidden=":$")


def stub() -> str:
    """The library for LD_PRELOAD, which spaces split too."""
    return _loadable(STUB, forbidden=":$ ")


def changes(settings: Settings, environment: Mapping[str, str]) -> dict[str, str | None]:
    """The variables to set, or to unset where None, to record with these settings."""
    return {"LD_AUDIT": ":".join([*_others(environment), collector()]), **settings.variables()}


def reversal(environment: Mapping[str, str]) -> dict[str, str | None]:
    """The changes that switch recording off again."""
    return {"LD_AUDIT": ":".join(_others(environment)) or None, **Settings().variables()}


def activated(settings: Settings, environment: Mapping[str, str]) -> dict[str, str]:
    merged = {**environment, **changes(settings, environment)}
    return {name: value for name, value in merged.items() if value is not None}


def original_environment() -> dict[str, str]:
    """The environment that this process was given: Python adds LC_CTYPE to os.environ."""
    with open("/proc/self/environ", "rb") as file:
        entries = [os.fsdecode(entry).partition("=") for entry in file.read().split(b"\0")]
    return {name: value for name, equals, value in entries if name and equals}


def _others(environment: Mapping[str, str]) -> list[str]:
    """The user's own audit libraries."""
    entries = environment.get("LD_AUDIT", "").split(":")
    return [entry for entry in entries if entry and os.path.basename(entry) != COLLECTOR]


def _loadable(name: str, forbidden: str) -> str:
    """A path to one of our libraries, through a link if the dynamic linker would mangle it."""

    def fits(directory: str) -> bool:
        longest = os.fsencode(os.path.join(directory, COLLECTOR))
        return len(longest) <= _LONGEST_PATH and set(forbidden).isdisjoint(directory)

    path = os.path.join(NATIVE, name)
    if not os.path.exists(path):
        raise UrtraceError(f"{path} is missing: install urtrace with pip, which builds it")
    if fits(NATIVE):
        return path
    cache = os.path.abspath(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    stand_in = os.path.join(cache, "urtrace", f"native-{zlib.crc32(os.fsencode(NATIVE)):08x}")
    if not fits(stand_in):
        raise UrtraceError(
            f"the dynamic linker cannot load {path}: set XDG_CACHE_HOME to a short path "
            "with no space, colon or dollar sign, for a link to it"
        )
    _mirror(stand_in)
    return os.path.join(stand_in, name)


def _mirror(directory: str) -> None:
    """Each library looks for what it needs beside its real file, so only one can be a link."""
    import shutil

    os.makedirs(directory, mode=0o700, exist_ok=True)
    draft = os.path.join(directory, f".draft-{os.urandom(4).hex()}")
    os.symlink(os.path.join(NATIVE, COLLECTOR), draft)
    os.replace(draft, os.path.join(directory, COLLECTOR))
    shutil.copy(os.path.join(NATIVE, STUB), draft)
    os.replace(draft, os.path.join(directory, STUB))
