"""Turn a trace into one small file, which opens like the directory."""

import argparse
import os

from urtrace.cli import complain, loading, scope
from urtrace.errors import UrtraceError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trace", metavar="TRACE")
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="a new file, or - for stdout; by default TRACE.urt"
    )
    scope.configure(parser)


def run(options: argparse.Namespace) -> int:
    if options.output == "-" and os.isatty(1):
        raise UrtraceError("a pack is binary: send it to a file or a pipe")

    with loading():
        from urtrace.analysis.amounts import counted, size
        from urtrace.export.new_files import STDOUT, new_file
        from urtrace.export.pack import write_pack
        from urtrace.export.progress import progress_bar

    source = scope.source(options)
    output = options.output or f"{os.path.abspath(options.trace)}.urt"
    calls = sum(chunk.visible for chunk in source.chunks.values())
    with new_file(output) as file, progress_bar("Packing", calls) as advance:
        write_pack(source, file, advance)
    if output != STDOUT:
        complain(f"wrote {output}: {counted(calls, 'call')} in {size(os.path.getsize(output))}")
    return 0
