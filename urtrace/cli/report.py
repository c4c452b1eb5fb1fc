"""Write one self-contained HTML page about a trace."""

import argparse
import os

from urtrace.cli import complain, loading
from urtrace.version import VERSION


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trace", metavar="TRACE")
    parser.add_argument("-o", "--output", metavar="FILE", help="a new file; by default TRACE.html")


def run(options: argparse.Namespace) -> int:
    with loading():
        from urtrace.export.new_files import clean_up_if_terminated

    clean_up_if_terminated()
    path = options.output or f"{os.path.abspath(options.trace)}.html"
    write_report(options.trace, path)
    complain(f"wrote {path}")
    return 0


def write_report(trace: str, path: str) -> None:
    with loading():
        from urtrace.dashboards.index import Index
        from urtrace.dashboards.report import report
        from urtrace.export.new_files import new_file

    index = Index(trace)
    with new_file(path) as file:
        file.write(report(index.build(), VERSION))
