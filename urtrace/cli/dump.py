"""Write out a trace's program sources, IL, binaries and build logs."""

import argparse
from pathlib import Path

from urtrace.cli import complain, loading


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trace", metavar="TRACE")
    parser.add_argument("-o", "--output", metavar="DIR", help="by default TRACE-dump, here")


def run(options: argparse.Namespace) -> int:
    with loading():
        from urtrace.export.dump import dump
        from urtrace.export.scalars import printable
        from urtrace.read.source import Source

    source = Source(options.trace)
    outcomes = list(dump(source, Path(options.output or f"{source.path.resolve().name}-dump")))
    for outcome in outcomes:
        if isinstance(outcome, Path):
            print(printable(str(outcome)))
        else:
            complain(outcome)
    if not outcomes:
        complain("the trace holds no sources, binaries or build logs")
    return 0 if all(isinstance(outcome, Path) for outcome in outcomes) else 1
