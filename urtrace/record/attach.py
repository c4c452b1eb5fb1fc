"""Loads the collector into a process that was started without it.

It then writes one temporary trace, which is paused whenever no block is being recorded.
"""

import atexit
import contextlib
import ctypes
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator

from urtrace.errors import UrtraceError
from urtrace.record import activation, bridge, directory, pausing

WAY_OUT = "or start Python with `urtrace run`"


class Attachment:
    def __init__(self) -> None:
        self._owner = os.getpid()
        path = activation.collector()
        try:
            self._collector = ctypes.CDLL(path, os.RTLD_NOW | os.RTLD_GLOBAL)
        except OSError as error:
            raise UrtraceError(f"cannot load the collector ({error}); use `urtrace run`") from None
        self._collector.urtrace_attach.restype = ctypes.c_char_p
        self._collector.urtrace_unhooked_library.restype = ctypes.c_char_p
        folder = tempfile.mkdtemp(prefix=f"urtrace-{self._owner}-")
        self.trace = directory.create(folder, sys.orig_argv, None, paused=True)
        atexit.register(self._remove)
        words = [*map(os.fsencode, sys.orig_argv), None]
        with _variables(URTRACE_OUTPUT=self.trace, URTRACE_PAUSED="1"):
            problem = self._collector.urtrace_attach((ctypes.c_char_p * len(words))(*words))
        bridge.find.cache_clear()
        self.came_after_runtime = self.hooked_anything()
        self.problem = problem and os.fsdecode(problem)

    def resume(self) -> None:
        pausing.set_paused(self.trace, paused=False)

    def pause(self) -> None:
        # A forked child shares the trace, where its parent may have a block open.
        if os.getpid() == self._owner:
            pausing.set_paused(self.trace, paused=True)

    def forget_calls(self) -> None:
        """Once every block has its copy."""
        if os.getpid() == self._owner:
            for entry in os.scandir(f"{self.trace}/calls"):
                os.unlink(entry.path)

    def missed(self) -> dict[str, str]:
        """What cannot be recorded, and why, by layer."""
        missed = {}
        if self._collector.urtrace_sycl_started_early():
            missed["ur"] = (
                "Unified Runtime calls are not recorded, as libsycl had already started: enter "
                f"`urtrace.record()` once before importing dpnp or dpctl, {WAY_OUT}"
            )
        if library := self._collector.urtrace_unhooked_library():
            name = os.fsdecode(library)
            missed[name] = (
                f"calls to {name} are not recorded, as it was loaded unseen: load it before the "
                f"first `urtrace.record()`, {WAY_OUT}"
            )
        return missed

    def hooked_anything(self) -> bool:
        return bool(self._collector.urtrace_hooked_anything())

    def _remove(self) -> None:
        if os.getpid() == self._owner:
            with contextlib.suppress(UrtraceError):
                self.pause()
            if found := bridge.find():
                found.control_stop_writing()
            shutil.rmtree(self.trace, ignore_errors=True)


@contextlib.contextmanager
def _variables(**values: str) -> Iterator[None]:
    """For the collector alone: a program that is started later must not find them."""
    for name, value in values.items():
        os.putenv(name, value)
    try:
        yield
    finally:
        for name in values:
            if name in os.environ:
                os.putenv(name, os.environ[name])
            else:
                os.unsetenv(name)
