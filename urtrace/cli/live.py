"""Run a command and print its calls as they happen, as Unified Runtime's own urtrace does."""

import argparse
import os
import re
import stat
import tempfile
import threading
from collections.abc import Callable
from typing import BinaryIO

from urtrace.cli import complain
from urtrace.errors import UrtraceError
from urtrace.record.settings import Settings, add_mock_options
from urtrace.spec import APIS

_LIBRARY_PATH = [".", "../lib/", "/lib/", "/usr/local/lib/", "/usr/lib/"]


def configure(parser: argparse.ArgumentParser) -> None:
    def switch(flag: str, meaning: str) -> None:
        parser.add_argument(flag, action="store_true", help=meaning)

    parser.usage = "%(prog)s [flags] COMMAND..."
    switch("--profiling", "print how long each call took")
    parser.add_argument(
        "--filter", metavar="REGEX", help="print functions whose whole name matches"
    )
    parser.add_argument("--api", metavar="LIST", help=f"which of {','.join(APIS)}; by default all")
    switch("--json", "print Chrome's trace event format")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--file", help="print to this file instead of stderr")
    where.add_argument("--stdout", action="store_true", help="print to stdout instead of stderr")
    switch("--no-args", "leave the arguments out")
    switch("--print-begin", "also print each call when it begins")
    units = ["ns", "us", "ms", "s", "auto"]
    parser.add_argument("--time-unit", choices=units, default="auto", help="for --profiling")
    parser.add_argument(
        "--adapter", action="append", default=[], help="load only this UR adapter; repeatable"
    )
    parser.add_argument(
        "--libpath",
        action="append",
        default=[],
        metavar="DIR",
        help="look for adapters here first; repeatable",
    )
    switch("--recursive", "look for adapters in subdirectories too")
    add_mock_options(parser)
    switch("--debug", "say how the command is run and how it ends")
    levels = ["debug", "info", "warning", "error"]
    parser.add_argument("--flush", choices=levels, help="no effect: lines are always flushed")
    parser.add_argument("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)


def run(options: argparse.Namespace) -> int:
    from urtrace.record import launch

    try:
        options.filter = re.compile(options.filter) if options.filter else None
    except (re.error, OverflowError) as error:
        raise UrtraceError(f"--filter: {error}") from None
    command = options.command[1:] if options.command[:1] == ["--"] else options.command
    adapters = ",".join(f'"{_find_adapter(name, options)}"' for name in options.adapter)
    environment = {"UR_ADAPTERS_FORCE_LOAD": adapters} if adapters else {}
    file = _open(options)
    with tempfile.TemporaryDirectory(prefix="urtrace-", ignore_cleanup_errors=True) as trace:
        settings = Settings(output=trace, api=options.api, mock=options.mock)
        started = launch.start(command, settings, environment)
        if options.file and stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            file.truncate(0)
        if options.debug:
            complain(
                f"process {started.program.pid} runs {command} with {environment} into {trace}"
            )
        ended = threading.Event()
        follower = threading.Thread(target=_follow, args=(trace, ended.is_set, options, file))
        follower.daemon = True
        follower.start()
        status = started.program.wait()
        ended.set()
        follower.join()
    assert status is not None
    if options.debug:
        complain(f"it ended with status {status}")
    return status


def _follow(
    trace: str, until: Callable[[], bool], options: argparse.Namespace, file: BinaryIO
) -> None:
    """Whatever goes wrong here, the program runs on and its status is ours."""
    from urtrace.analysis.batch import batches
    from urtrace.export.live import Printer

    printer = Printer(
        options.filter,
        options.json,
        not options.no_args,
        options.print_begin,
        options.profiling,
        options.time_unit,
    )
    try:
        with file:
            remarks = printer.write(batches(trace, follow=True, until=until), file)
    except BrokenPipeError:
        return
    except (UrtraceError, OSError) as error:
        complain(f"stopped printing calls: {error}")
        return
    for remark in remarks:
        complain(remark)


def _open(options: argparse.Namespace) -> BinaryIO:
    if options.file:
        return open(options.file, "ab")  # emptied later, in case the command cannot be run
    return open(1 if options.stdout else 2, "wb", closefd=False)


def _find_adapter(name: str, options: argparse.Namespace) -> str:
    tops = [os.curdir] if "/" in name else options.libpath + _LIBRARY_PATH
    directories = (d for top in tops for d, _, _ in os.walk(top)) if options.recursive else tops
    for directory in directories:
        if os.path.isfile(path := os.path.join(directory, name)):
            return os.path.abspath(path)
    raise UrtraceError(f"--adapter: cannot find {name}; give its path, or --libpath")
