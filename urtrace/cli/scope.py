"""The options that say which of a trace's processes a command reads, and where."""

import argparse
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from urtrace.read.source import Source


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("read only some processes").add_argument
    add("--rank", type=_numbers, metavar="N,...", help="of these ranks")
    add("--pid", type=_numbers, metavar="N,...", help="with these process ids")
    add("--host", type=lambda text: text.split(","), metavar="NAME,...", help="on these hosts")


def add_scheduler(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--scheduler", metavar="ADDRESS", help="do the work on this Dask cluster")


def source(options: argparse.Namespace) -> "Source":
    from urtrace.read.scope import narrow
    from urtrace.read.source import Source

    return narrow(Source(options.trace), rank=options.rank, pid=options.pid, host=options.host)


def _numbers(text: str) -> list[int]:
    if not re.fullmatch(r"\d{1,10}(,\d{1,10})*", text, re.ASCII):
        raise argparse.ArgumentTypeError(f"{text!r} is not a list of numbers, such as 0,7")
    return [int(word) for word in text.split(",")]
