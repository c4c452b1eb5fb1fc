"""Demangles C++ names with libstdc++, in a child process.

A short hostile name can make the demangler use any amount of time and memory, so the child has
limits. Run as a script, this file is that child.
"""

import ctypes
import resource
import sys

MEMORY = 1 << 30
SECONDS = 2
MAX_LENGTH = 1 << 16
SYCL_PREFIX = "typeinfo name for "  # SYCL names a kernel by its type
_MOST_KNOWN = 4096

# A child takes 20 ms to start, and each pass over each part of a trace asks for the same names.
_known: dict[str, str] = {}


def demangle(names: list[str]) -> list[str]:
    """A name that is not mangled, or cannot be demangled, stays as it is."""
    plain = {name: _known.get(name) for name in names if name.startswith("_Z")}
    if new := [name for name, known in plain.items() if known is None and name.isprintable()]:
        if len(_known) > _MOST_KNOWN:
            _known.clear()
        _known.update(answers := _ask_child(new))
        plain |= answers
    return [(plain.get(name) or "").removeprefix(SYCL_PREFIX) or name for name in names]


def _ask_child(mangled: list[str]) -> dict[str, str]:
    import subprocess

    child = [sys.executable, "-I", "-S", __file__]
    lines = "".join(f"{name}\n" for name in mangled).encode()
    done = subprocess.run(child, input=lines, capture_output=True, check=False)
    answers = done.stdout.decode(errors="backslashreplace").split("\n")[:-1]
    return dict(zip(mangled, answers, strict=False))


def _serve() -> None:
    for limit, value in [
        (resource.RLIMIT_CORE, 0),
        (resource.RLIMIT_AS, MEMORY),
        (resource.RLIMIT_CPU, SECONDS),
    ]:
        hard = resource.getrlimit(limit)[1]
        resource.setrlimit(limit, (value if hard < 0 else min(value, hard),) * 2)
    function = ctypes.CDLL("libstdc++.so.6")["__cxa_demangle"]
    function.restype = ctypes.c_char_p
    for line in sys.stdin.buffer:
        plain = function(line.rstrip(b"\n"), None, None, None) or b""
        sys.stdout.buffer.write(plain * (len(plain) <= MAX_LENGTH) + b"\n")
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
