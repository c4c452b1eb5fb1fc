"""Trace Unified Runtime, OpenCL, Level Zero and HIP calls to text, pandas and OpenTelemetry."""

import argparse
import contextlib
import gc
import importlib
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from typing import NoReturn

from urtrace.errors import UrtraceError
from urtrace.record.status import CannotRunError, die_of
from urtrace.version import VERSION

COMMANDS = (
    "run",
    "env",
    "lib",
    "log",
    "summary",
    "check",
    "query",
    "diff",
    "view",
    "export",
    "report",
    "notebook",
    "pack",
    "dump",
    "spec",
    "pause",
    "resume",
    "mock",
    "sweep",
    "demo",
    "doctor",
)
_START_NO_PROGRAM = (
    "log",
    "summary",
    "check",
    "query",
    "diff",
    "export",
    "report",
    "notebook",
    "pack",
    "dump",
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UrtraceError(f"{message} (see `{self.prog} --help`)")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command. A command that returns -N makes this process die of signal N."""
    try:
        status = _dispatch(list(sys.argv[1:] if arguments is None else arguments))
        _flush()
    except BrokenPipeError:
        status = -signal.SIGPIPE
    except KeyboardInterrupt:
        status = -signal.SIGINT
    except (UrtraceError, OSError) as error:
        with contextlib.suppress(OSError):
            _flush()
        with contextlib.suppress(OSError):
            complain(error)
        status = error.status if isinstance(error, CannotRunError) else 2
    return status if status >= 0 else die_of(-status)


@contextlib.contextmanager
def loading() -> Iterator[None]:
    """Around a command's heavy imports. They leave little garbage, and looking for it among their
    objects, then and again at exit, would take a fifth of a short command's time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def complain(message: object) -> None:
    os.write(2, f"urtrace: {printable(str(message))}\n".encode())


def printable(text: str) -> str:
    """One line, whatever the paths and names in it hold."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _flush() -> None:
    try:
        if sys.stdout:
            sys.stdout.flush()
    except OSError:
        sys.stdout = None  # or Python fails on it again at exit, with a status of its own
        raise


def _dispatch(arguments: list[str]) -> int:
    match arguments:
        case []:
            print(_overview(), file=sys.stderr)
            return 2
        case ["-h" | "--help", *_]:
            print(_overview())
            return 0
        case ["--version", *_]:
            print(f"urtrace {VERSION}")
            return 0
        case [name, *rest] if name in COMMANDS:
            return _run(name, f"urtrace {name}", rest)
        case _:
            return _run_live(arguments)


def _run_live(arguments: list[str]) -> int:
    """A first word that is no program may be a misspelt subcommand."""
    try:
        return _run("live", "urtrace", arguments)
    except CannotRunError as error:
        import difflib

        if error.status == 127 and (meant := difflib.get_close_matches(arguments[0], COMMANDS, 1)):
            error.args = (f"{error}; did you mean `urtrace {meant[0]}`?",)
        raise


def _run(name: str, title: str, arguments: list[str]) -> int:
    if name in _START_NO_PROGRAM:  # numpy's BLAS would spin a thread on every core, for nothing
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    command = importlib.import_module(f"urtrace.cli.{name}")
    parser = _Parser(prog=title, description=command.__doc__, allow_abbrev=False)
    command.configure(parser)
    status: int = command.run(parser.parse_args(arguments))
    return status


def _overview() -> str:
    lines = ["usage: urtrace SUBCOMMAND [options]", "", __doc__, "", "subcommands:"]
    for name in COMMANDS:
        help_text = importlib.import_module(f"urtrace.cli.{name}").__doc__ or ""
        lines.append(f"  {name:9}{help_text.splitlines()[0]}")
    live = importlib.import_module("urtrace.cli.live")
    parser = _Parser(prog="urtrace", description=live.__doc__)
    live.configure(parser)
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    return "\n".join([*lines, "", parser.format_help().rstrip()])
