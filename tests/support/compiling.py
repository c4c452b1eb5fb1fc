"""Compiles test programs once, into build/tests/."""

import hashlib
import os
import re
import subprocess
from pathlib import Path

CACHE = Path(__file__).resolve().parents[2] / "build" / "tests"


def compile_c(source, *flags, compiler="cc", name=None, suffix=".c"):
    """Compile a file (a Path) or program text (a str, in the language of `suffix`).

    `flags` follow the source, so they may name libraries and more sources. The result is
    built again when the source, a flag, or a file that either names has changed.
    """
    flags = [str(flag) for flag in flags]
    is_file = isinstance(source, Path)
    digest = hashlib.sha256(repr((str(source), flags, compiler, name, suffix)).encode())
    for path in _inputs([source] * is_file + [Path(flag) for flag in flags]):
        digest.update(f"{path} {path.stat().st_mtime_ns}".encode())
    folder = CACHE / digest.hexdigest()[:16]
    result = folder / (name or (source.stem if is_file else "program"))
    if result.exists():
        return result
    draft = folder / str(os.getpid())  # several workers may build it at once
    draft.mkdir(parents=True, exist_ok=True)
    if not is_file:
        (path := draft / f"source{suffix}").write_text(source)
        source = path
    command = [compiler, "-O1", "-g", "-pthread", source, "-o", draft / result.name, *flags]
    built = subprocess.run(command, capture_output=True, text=True, check=False)
    assert built.returncode == 0, built.stderr
    (draft / result.name).replace(result)
    return result


def _inputs(paths):
    """Those paths that are files, and the local headers that they include."""
    found = [path for path in paths if os.path.isfile(path)]
    for path in found:
        if path.suffix in (".c", ".cpp", ".h", ".hip", ".S"):
            headers = re.findall(r'#\s*include\s+"(.+)"', path.read_text())
            nearby = {(path.parent / header).resolve() for header in headers}
            found += sorted(header for header in nearby if header.is_file() and header not in found)
    return found
