"""Write a Jupyter notebook that starts on a trace."""

import argparse
import os

from urtrace.cli import complain, loading
from urtrace.errors import UrtraceError

QUESTIONS = ("first-look", "idle-device", "find-leak", "compare-runs")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trace", metavar="TRACE")
    parser.add_argument("new", nargs="?", metavar="NEW", help="a second trace, to compare with")
    parser.add_argument("--question", choices=QUESTIONS, help="first-look, or compare-runs for two")
    parser.add_argument("-o", "--output", metavar="FILE", help="by default TRACE-QUESTION.ipynb")


def run(options: argparse.Namespace) -> int:
    question = options.question or ("compare-runs" if options.new else "first-look")
    if (question == "compare-runs") != bool(options.new):
        raise UrtraceError(f"{question} takes {'one trace' if options.new else 'two traces'}")

    with loading():
        from urtrace.dashboards.notebooks import starter
        from urtrace.export.new_files import new_file
        from urtrace.read.source import Source

    traces = [os.path.abspath(Source(path).path) for path in (options.trace, options.new) if path]
    path = options.output or f"{traces[0]}-{question}.ipynb"
    with new_file(path) as file:
        file.write(starter(question, traces).encode())
    complain(f"wrote {path}")
    return 0
