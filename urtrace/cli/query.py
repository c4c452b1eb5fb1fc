"""Run DuckDB's SQL over the tables, in bounded memory."""

import argparse
import sys

from urtrace.cli import complain, loading, scope


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trace", metavar="TRACE")
    parser.add_argument("sql", metavar="SQL", help="`SHOW TABLES` lists them; - reads stdin")
    parser.add_argument("--json", action="store_true", help="print a JSON object for each row")
    scope.configure(parser)


def run(options: argparse.Namespace) -> int:
    with loading():
        from urtrace.export.sql.database import query
        from urtrace.export.sql.printing import as_json, as_text

    text = sys.stdin.read() if options.sql == "-" else options.sql
    with query(scope.source(options), text) as (result, losses):
        if result is not None:
            for block in (as_json if options.json else as_text)(result):
                sys.stdout.buffer.write(block)
    sys.stdout.flush()
    for cause, count in losses.items():
        complain(f"not in the trace: {cause}: {count}")
    return 0
