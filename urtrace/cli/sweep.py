"""Fail each call site in turn, and say how the program coped."""

import argparse
import os
import re
import signal

from urtrace.cli import complain
from urtrace.errors import UrtraceError
from urtrace.record.settings import Settings, add_mock_options
from urtrace.spec import APIS

_MOST_JOBS = 1024


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] -- COMMAND..."
    parser.epilog = "The status is 1 if any run crashed, hung or leaked."
    parser.add_argument(
        "--filter",
        metavar="REGEX",
        default=".*",
        help="fail only functions whose whole name matches",
    )
    parser.add_argument("--api", metavar="LIST", help=f"which of {','.join(APIS)}; by default all")
    parser.add_argument(
        "--every-error", action="store_true", help="try each documented error, not just one"
    )
    parser.add_argument(
        "-j",
        "--jobs",
        type=int,
        metavar="N",
        default=len(os.sched_getaffinity(0)),
        help="runs at a time; by default one for each core",
    )
    parser.add_argument(
        "--timeout",
        type=float,
        metavar="SECONDS",
        help="when a run counts as hung; by default ten times the first run, plus 5 s",
    )
    parser.add_argument("--json", action="store_true", help="print the results as JSON")
    parser.add_argument("--plugin", metavar="FILE.py", type=os.path.abspath, help="as for `run`")
    add_mock_options(parser)
    parser.add_argument("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)


def run(options: argparse.Namespace) -> int:
    command = options.command[1:] if options.command[:1] == ["--"] else options.command
    settings = Settings(api=options.api, mock=options.mock, plugin=options.plugin)
    functions = _check(options, command, settings)
    import contextlib
    import tempfile

    from urtrace.export.progress import progress_bar
    from urtrace.sweep import report, verdict
    from urtrace.sweep.sweeper import Sweeper

    for number in (signal.SIGTERM, signal.SIGHUP):  # the runs are in sessions of their own
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    results = []
    with tempfile.TemporaryDirectory(prefix="urtrace-sweep-", ignore_cleanup_errors=True) as folder:
        sweeper = Sweeper(command, settings, folder, options.timeout)
        if not (cases := sweeper.cases(functions, every_error=options.every_error)):
            raise UrtraceError("the program made no call that fits --filter and can fail")
        first = sweeper.first.ending
        complain(
            f"it took {first.seconds:.2f} s and exited with status {first.status}; "
            f"trying {len(cases):,} failures"
        )
        coming = contextlib.closing(sweeper.results(cases, options.jobs))
        with (
            contextlib.suppress(KeyboardInterrupt),
            progress_bar("Sweeping", len(cases)) as advance,
            coming as stream,
        ):
            for result in stream:
                results.append(result)
                advance(1)
    print((report.as_json if options.json else report.as_text)(results))
    if len(results) < len(cases):
        complain(f"interrupted, with {len(cases) - len(results):,} failures left to try")
        return -signal.SIGINT
    return int(any(r.outcome in {verdict.CRASHED, verdict.HUNG, verdict.LEAKED} for r in results))


def _check(options: argparse.Namespace, command: list[str], settings: Settings) -> re.Pattern[str]:
    if not command:
        raise UrtraceError("no command to run")
    if not 1 <= options.jobs <= _MOST_JOBS:
        raise UrtraceError(f"--jobs: give a number from 1 to {_MOST_JOBS}")
    if options.timeout is not None and not options.timeout > 0:
        raise UrtraceError("--timeout: give a number of seconds above 0")
    settings.check()
    try:
        return re.compile(options.filter)
    except (re.error, OverflowError) as error:
        raise UrtraceError(f"--filter: {error}") from None
