"""Builds the collector for aarch64, and runs programs under it with qemu-user."""

import fcntl
import sys
from functools import cache
from pathlib import Path

from tests.support import run
from tests.support.compiling import CACHE

COMPILER = "aarch64-linux-gnu-gcc"
BUILD = CACHE / "aarch64"


@cache
def _collector():
    BUILD.mkdir(parents=True, exist_ok=True)
    settings = {
        "CMAKE_SYSTEM_NAME": "Linux",
        "CMAKE_SYSTEM_PROCESSOR": "aarch64",
        "CMAKE_C_COMPILER": COMPILER,
        "CMAKE_BUILD_TYPE": "Release",
        "Python_EXECUTABLE": sys.executable,
    }
    with (BUILD / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        source = Path(__file__).parents[2]
        run(["cmake", "-S", source, "-B", BUILD, *(f"-D{k}={v}" for k, v in settings.items())])
        run(["cmake", "--build", BUILD, "--parallel", "2"])
    return BUILD / "liburtrace-collector.so"


def run_traced(command, trace, env, **options):
    """Only the guest gets the variables: qemu itself could not load the collector."""
    env = env | {"LD_AUDIT": _collector(), "URTRACE_OUTPUT": trace}
    guest = [word for name, value in env.items() for word in ("-E", f"{name}={value}")]
    return run(["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", *guest, *command], **options)
