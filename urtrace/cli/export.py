"""Send a trace to OpenTelemetry, or write it in another format."""

import argparse
import time
from collections.abc import Callable

from urtrace.cli import export_files, otlp, scope
from urtrace.errors import UrtraceError
from urtrace.times import nanoseconds


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trace", metavar="TRACE")
    parser.add_argument("--to", required=True, choices=["otlp", *export_files.FORMATS])
    parser.add_argument("--endpoint", metavar="URL", help="[OTEL_EXPORTER_OTLP_ENDPOINT]")
    parser.add_argument(
        "--follow", action="store_true", help="keep sending until every process has ended"
    )
    parser.add_argument(
        "--linger", type=nanoseconds, default=0, metavar="TIME",
        help="with --follow, wait this long for another process to start",
    )  # fmt: skip
    parser.add_argument(
        "--from-start", action="store_true", help="do not resume an interrupted export"
    )
    otlp.add_options(parser)
    export_files.configure(parser)
    scope.add_scheduler(parser)
    scope.configure(parser)


def run(options: argparse.Namespace) -> int:
    if options.to == "otlp":
        export_files.refuse_options(options)
        return _to_otlp(options)
    for name in "endpoint", "follow", "linger", "from_start":
        if getattr(options, name):
            raise UrtraceError(f"--{name.replace('_', '-')} is for --to otlp")
    return export_files.run(options)


def _to_otlp(options: argparse.Namespace) -> int:
    if options.follow and options.scheduler:
        raise UrtraceError("--follow reads on this machine, so it cannot take --scheduler")
    if options.linger and not options.follow:
        raise UrtraceError("--linger is for --follow")
    plan = otlp.Plan(options, options.endpoint)
    if not plan.endpoints:
        raise UrtraceError(otlp.SWITCHED_OFF)
    program_runs = more_may_come(options.trace, options.linger) if options.follow else bool
    export = plan.prepare(options.trace, program_runs, options.from_start, options.follow)
    from urtrace.export.new_files import clean_up_if_terminated
    from urtrace.export.progress import progress_bar

    clean_up_if_terminated()
    calls = None if options.follow else sum(c.visible for c in export.source.chunks.values())
    try:
        with progress_bar("Sending", calls) as advance:
            export.run(advance, (lambda: not program_runs()) if options.follow else None)
    except (KeyboardInterrupt, SystemExit):
        otlp.account(export)
        raise
    return 0 if otlp.account(export) else 1


def more_may_come(trace: str, linger_ns: int) -> Callable[[], bool]:
    last_seen, known = 0, -1

    def ask() -> bool:
        from urtrace.read import files
        from urtrace.read.source import all_ended

        nonlocal last_seen, known
        runs, count = not all_ended(trace), len(files.names(f"{trace}/processes"))
        if runs or count != known:  # a short process can come and go between two looks
            last_seen, known = time.monotonic_ns(), count
        return runs or time.monotonic_ns() - last_seen < linger_ns

    return ask
