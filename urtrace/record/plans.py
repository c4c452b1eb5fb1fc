"""Where plans are kept. Run as a module, it compiles the built-in ones for the build."""

import hashlib
import os
import platform
import struct
import sys
import tempfile
from pathlib import Path

from urtrace.errors import UrtraceError
from urtrace.record.plan_file import compile_plan, spec_of
from urtrace.spec.model import Spec


def user_directory() -> Path:
    """The collector looks in the same place."""
    data = os.environ.get("XDG_DATA_HOME", "")
    return (Path(data) if data.startswith("/") else Path.home() / ".local/share") / "urtrace/plans"


def install(spec: Spec) -> Path:
    """Teach the collector a spec. It replaces an added one that has the same functions."""
    names = " ".join(sorted(function.name for function in spec.functions))
    path = user_directory() / f"{spec.api}-{hashlib.sha256(names.encode()).hexdigest()[:12]}.plan"
    try:
        plan = compile_plan(spec, platform.machine())
        path.parent.mkdir(parents=True, exist_ok=True)
        # A running process may have the old file mapped, so it is replaced, not rewritten.
        with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".", delete=False) as draft:
            draft.write(plan)
        Path(draft.name).replace(path)
    except (OSError, ValueError, struct.error) as error:
        raise UrtraceError(f"cannot add the spec: {error}") from error
    return path


def installed() -> list[Spec]:
    specs = (spec_of(path.read_bytes()) for path in sorted(user_directory().glob("*.plan")))
    return [spec for spec in specs if spec]


if __name__ == "__main__":
    from urtrace.spec import catalog

    machine, output = sys.argv[1], Path(sys.argv[2])
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_bytes(b"".join(compile_plan(spec, machine) for spec in catalog.builtin()))
