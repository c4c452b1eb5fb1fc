"""Find leaks, misuse and slow patterns; exit 1 on an error."""

import argparse

from urtrace.cli import loading, scope


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trace", metavar="TRACE")
    parser.add_argument("--all", action="store_true", help="show every finding and whole logs")
    parser.add_argument("--json", action="store_true", help="print all of it as one JSON object")
    scope.add_scheduler(parser)
    scope.configure(parser)


def run(options: argparse.Namespace) -> int:
    with loading():
        from urtrace.analysis.findings import check
        from urtrace.export.findings import report_json, report_text

    report = check(scope.source(options), scheduler=options.scheduler)
    print(report_json(report) if options.json else report_text(report, options.all))
    return int(report.has_errors)
