"""Describe a device in a trace, for the mock device to imitate.

Use it as: urtrace mock clone TRACE -o gpu.toml; urtrace run --mock-as gpu.toml -- COMMAND
"""

import argparse
import sys


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=["clone"])
    parser.add_argument("trace", metavar="TRACE")
    parser.add_argument("--device", metavar="NAME", help="a part of its name, if there are several")
    parser.add_argument("-o", "--output", metavar="FILE", help="a new file; by default stdout")


def run(options: argparse.Namespace) -> int:
    from urtrace.mock.cloning import clone

    text = str(clone(options.trace, options.device)).encode()
    if options.output:
        with open(options.output, "xb") as file:
            file.write(text)
    else:
        sys.stdout.buffer.write(text)
    return 0
