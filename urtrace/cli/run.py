"""Record a command, then print a summary to stderr."""

import argparse
import contextlib
import os
import sys

from urtrace.cli import complain, loading, otlp
from urtrace.record import directory, launch
from urtrace.record.settings import Settings, add_options


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] -- COMMAND..."
    add_options(parser)
    parser.add_argument(
        "--summary",
        action=argparse.BooleanOptionalAction,
        default=os.environ.get("URTRACE_SUMMARY") != "0",
        help="print a summary at the end, as by default [URTRACE_SUMMARY=0 for none]",
    )
    parser.add_argument(
        "--otlp",
        nargs="?",
        const="1",
        default=os.environ.get("URTRACE_OTLP") or "0",
        metavar="ENDPOINT",
        help="send to OpenTelemetry while the program runs [URTRACE_OTLP=ENDPOINT, or 1]",
    )
    otlp.add_options(parser, "otlp-")
    parser.add_argument("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)


def run(options: argparse.Namespace) -> int:
    command = options.command[1:] if options.command[:1] == ["--"] else options.command
    plan = export = None
    if options.otlp != "0":
        plan = otlp.Plan(options, None if options.otlp == "1" else options.otlp)
    # A trace keeps the program's URTRACE_* variables, and a URL can hold a password.
    private = {"URTRACE_OTLP": "0"} if "URTRACE_OTLP" in os.environ else {}
    started = launch.start(command, Settings.from_options(options), private)
    _let_go_of_stdin_and_stdout()
    if plan and not plan.endpoints:
        complain(otlp.SWITCHED_OFF)
    elif plan:
        from urtrace.cli.live_export import LiveExport

        export = LiveExport(plan, started)
    with directory.being_run(started.trace):
        status = started.program.wait()
    assert status is not None
    # Nothing that goes wrong from here on may change the program's status.
    with contextlib.suppress(KeyboardInterrupt, OSError):
        try:
            _report(started, options)
        except Exception as error:  # noqa: BLE001
            complain(f"no summary of {started.trace}: {error}")
        if export:
            export.finish()
    return status


def _let_go_of_stdin_and_stdout() -> None:
    """The other end of a pipe must see it close when the program closes it."""
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1):
        with contextlib.suppress(OSError):
            if os.get_inheritable(descriptor):  # else it was closed, and the number is ours
                os.dup2(null, descriptor)


def _report(started: launch.Run, options: argparse.Namespace) -> None:
    if started.rank and not directory.finishes_last(started.trace, started.rank):
        return
    directory.mark_if_empty(started.trace)
    if options.summary and sys.stderr:
        from pathlib import Path

        with loading():
            from urtrace.export.summary import print_summary

        # Not sys.stderr: if that cannot be flushed at exit, Python changes the status.
        with open(2, "w", errors="backslashreplace", closefd=False) as stderr:
            print_summary(Path(started.trace), stderr)
    if not options.output:
        complain(f"the trace is in {os.path.relpath(started.trace)}")
