"""Stop recording in running processes, and count what they skip."""

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trace", metavar="TRACE", help="the trace directory")


def run(options: argparse.Namespace) -> int:
    from urtrace.record.pausing import set_paused

    set_paused(options.trace, paused=True)
    return 0
