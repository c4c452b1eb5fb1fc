"""Print the path of the library for LD_PRELOAD.

Use it as: LD_PRELOAD="$(urtrace lib)" URTRACE_OUTPUT=TRACE COMMAND
"""

import argparse
import os
import sys

from urtrace.record import activation


def configure(parser: argparse.ArgumentParser) -> None:
    """It has no options."""


def run(options: argparse.Namespace) -> int:
    sys.stdout.buffer.write(os.fsencode(f"{activation.stub()}\n"))
    return 0
