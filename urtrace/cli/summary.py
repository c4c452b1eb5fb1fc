"""Show the calls still running, where the time went, the errors and the losses."""

import argparse
import sys
from pathlib import Path


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trace", metavar="TRACE", type=Path)
    parser.add_argument("--all", action="store_true", help="show every row, not only the first")
    parser.add_argument("--json", action="store_true", help="print all of it as one JSON object")


def run(options: argparse.Namespace) -> int:
    from urtrace.export.summary import print_summary, summary_json

    if options.json:
        print(summary_json(options.trace))
    else:
        print_summary(options.trace, sys.stdout, options.all)
    return 0
