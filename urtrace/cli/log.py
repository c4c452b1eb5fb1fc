"""Print one line for each call, with its decoded arguments."""

import argparse
import signal
import sys
from collections.abc import Iterator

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
    # For `log | head`: a small first batch, and no waiting for the threads that make the next.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    first_size = None if options.follow else LARGE_SIZE // 8
    read = batches(trace, size=LARGE_SIZE, first_size=first_size, follow=options.follow)

    def text_of(batch: Batch) -> tuple[Iterator[memoryview], str]:
        return map(data_of, log.blocks(batch)), log.ending(batch.losses) if batch.last else ""

    # Three stages, each with its thread: decoding, making the pieces of lines, and joining them.
    ahead = iter if options.follow else read_ahead
    for blocks, ending in ahead(map(text_of, ahead(map(Batch.decoded, read)))):
        sys.stdout.buffer.writelines(blocks)
        sys.stdout.write(ending)
        sys.stdout.flush()
    return 0
