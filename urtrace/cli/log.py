"""Print one line for each call, with its decoded arguments."""

import argparse
import sys

from urtrace.cli import loading, scope
from urtrace.errors import UrtraceError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trace", metavar="TRACE")
    parser.add_argument("--json", action="store_true", help="print a JSON object on each line")
    parser.add_argument(
        "-f", "--follow", action="store_true", help="go on until the traced processes have ended"
    )
    scope.configure(parser)


def run(options: argparse.Namespace) -> int:
    with loading():
        from urtrace.analysis.ahead import read_ahead
        from urtrace.analysis.batch import LARGE_SIZE, Batch, batches
        from urtrace.export.columns import data_of
        from urtrace.export.json_log import JsonLog
        from urtrace.export.log import TextLog

    if options.follow and (options.rank or options.pid or options.host):
        raise UrtraceError("--follow reads every process: it takes no --rank, --pid or --host")
    trace = options.trace if options.follow else scope.source(options)
    log = JsonLog() if options.json else TextLog()
    # A small first batch, so that `log | head` returns at once.
    first_size = None if options.follow else LARGE_SIZE // 8
    read = batches(trace, size=LARGE_SIZE, first_size=first_size, follow=options.follow)
    ahead = iter if options.follow else read_ahead
    # Three stages, each with its thread: decoding, making the pieces of lines, and joining them.
    decoded = ahead(map(Batch.decoded, read))
    for blocks, ending in ahead((log.blocks(b), log.ending(b.losses) * b.last) for b in decoded):
        sys.stdout.buffer.writelines(map(data_of, blocks))
        sys.stdout.write(ending)
        sys.stdout.flush()
    return 0
