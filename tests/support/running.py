"""Runs commands bare, or traced in each of the ways that users have."""

import functools
import os
import subprocess
import sys
from pathlib import Path

URTRACE = str(Path(sys.executable).with_name("urtrace"))
WAYS = ("run", "env", "preload")

_NOT_INHERITED = (
    "URTRACE_",
    "LD_AUDIT",
    "LD_PRELOAD",
    "OCL_ICD_",
    "OTEL_",
    "XPTI_",
    "UR_",
    "ZE_",
    "ZEL_",
    "PYTHONUNBUFFERED",
    "PYTHONDONTWRITEBYTECODE",
)


def environment_for(env=None):
    """This process's environment without settings that would sway a test, plus `env`."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(_NOT_INHERITED)}
    return kept | {name: str(value) for name, value in (env or {}).items()}


def command_for(command, trace=None, *, way="run", env=None, summary=False):
    """The arguments and environment for Popen. With no `trace`, or way="bare", it is untraced.

    Give options as URTRACE_* variables in `env`: they work in every way. Under "env" and
    "preload" the process that is started becomes the program; under "run" it is the launcher.
    """
    command = [str(word) for word in command]
    environment = environment_for(env)
    match way if trace else "bare":
        case "bare":
            pass
        case "run":
            quiet = [] if summary else ["--no-summary"]
            command = [URTRACE, "run", "-o", str(trace), *quiet, "--", *command]
        case "env":
            script = 'lines=$("$0" env -o "$1") || exit; eval "$lines"; shift; exec "$@"'
            command = ["sh", "-c", script, URTRACE, str(trace), *command]
        case "preload":
            preloads = f"{_stub()} {environment.get('LD_PRELOAD', '')}".strip()
            environment |= {"LD_PRELOAD": preloads, "URTRACE_OUTPUT": str(trace)}
        case _:
            raise ValueError(way)
    return command, environment


def run(command, trace=None, *, way="run", env=None, summary=False, check=True, **options):
    """Run to the end and capture text. `check` asserts status 0; `options` go to subprocess."""
    command, environment = command_for(command, trace, way=way, env=env, summary=summary)
    defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "timeout": 300}
    done = subprocess.run(command, env=environment, check=False, **(defaults | options))
    assert not check or done.returncode == 0, f"status {done.returncode}: {done.stderr}"
    return done


def urtrace(*arguments, **options):
    """Run the urtrace command itself, with the options of `run`."""
    return run([URTRACE, *arguments], **options)


@functools.cache
def _stub():
    return urtrace("lib").stdout.removesuffix("\n")
