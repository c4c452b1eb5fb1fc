"""Print the path of the library for LD_PRELOAD.

Use it as: LD_PRELOAD="$(urtrace lib)" URTRACE_OUTPUT=TRACE COMMAND
"""

import argparse
import os
import sys

from urtrace.record import activation


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--include", action="store_true", help="print the directory of urtrace.h instead"
    )


def run(options: argparse.Namespace) -> int:
    path = os.path.join(activation.NATIVE, "include") if options.include else activation.stub()
    sys.stdout.buffer.write(os.fsencode(f"{path}\n"))
    return 0
