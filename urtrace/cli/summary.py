"""Show the calls still running, where the time went, the errors and the losses."""

import argparse
import sys

from urtrace.cli import loading, scope


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trace", metavar="TRACE")
    parser.add_argument("--all", action="store_true", help="show every row, not only the first")
    parser.add_argument("--json", action="store_true", help="print all of it as one JSON object")
    scope.add_scheduler(parser)
    scope.configure(parser)


def run(options: argparse.Namespace) -> int:
    with loading():
        from urtrace.export.summary import print_summary, summary_json

    if options.json:
        print(summary_json(scope.source(options), options.scheduler))
    else:
        print_summary(scope.source(options), sys.stdout, options.all, options.scheduler)
    return 0
