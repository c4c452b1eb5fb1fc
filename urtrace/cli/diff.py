"""Compare two runs by function, kernel and memory."""

import argparse
import re

from urtrace.cli import loading, scope
from urtrace.errors import UrtraceError

MEASURES = ("time", "count", "memory")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD")
    parser.add_argument("new", metavar="NEW")
    parser.add_argument(
        "--fail-over",
        metavar="PERCENT",
        type=_share,
        help="exit 1 if something grew by more than this, such as 10%%",
    )
    parser.add_argument(
        "--fail-on",
        metavar="LIST",
        type=_measures,
        help=f"which of {','.join(MEASURES)} --fail-over looks at; by default all",
    )
    parser.add_argument("--all", action="store_true", help="show every row, not only the first")
    parser.add_argument("--json", action="store_true", help="print all of it as one JSON object")
    scope.add_scheduler(parser)


def run(options: argparse.Namespace) -> int:
    if options.fail_on and options.fail_over is None:
        raise UrtraceError("--fail-on needs --fail-over")
    with loading():
        from urtrace.analysis.ahead import read_apart
        from urtrace.analysis.compared_parts import compare_by_parts
        from urtrace.analysis.comparison import gate
        from urtrace.export.comparison import comparison_json, comparison_text
        from urtrace.read.source import Source

    old, new = Source(options.old), Source(options.new)
    found = compare_by_parts(old, new, options.scheduler, read_apart)
    limit = options.fail_over
    over = None if limit is None else gate(found, limit, options.fail_on or MEASURES)
    print(
        comparison_json(found, over) if options.json else comparison_text(found, over, options.all)
    )
    return int(bool(over))


def _share(text: str) -> float:
    if not re.fullmatch(r"(?a)(\d{1,9}(\.\d*)?|\.\d+)%?", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a percentage, such as 10%")
    return float(text.removesuffix("%")) / 100


def _measures(text: str) -> list[str]:
    for word in text.split(","):
        if word not in MEASURES:
            raise argparse.ArgumentTypeError(f"{word!r} is not one of {', '.join(MEASURES)}")
    return text.split(",")
