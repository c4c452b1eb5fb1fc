"""The options of `urtrace export` for the formats that are files."""

import argparse
import os
import re

from urtrace.cli import complain, loading, scope
from urtrace.errors import UrtraceError
from urtrace.times import nanoseconds

FORMATS = ("perfetto", "chrome", "parquet", "csv")
TABLES = ("calls", "commands", "ranges", "memory", "handles", "translations", "processes", "losses")
_OPTIONS = ("output", "start", "end", "filter", "table", "rank", "pid", "host")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group(f"--to {', '.join(FORMATS)}").add_argument
    add("-o", "--output", metavar="PATH", help="a new file, or directory of tables; - for stdout")
    add("--start", type=_time, metavar="TIME", help="as in the log: 1.5, or 1.5s, 20ms, 7us, 9ns")
    add("--end", type=_time, metavar="TIME", help="keep what overlaps --start to --end")
    add("--filter", type=_pattern, metavar="REGEX", help="whole names of functions or kernels")
    add("--table", choices=TABLES, metavar="NAME", help=f"only one of {', '.join(TABLES)}")


def refuse_options(options: argparse.Namespace) -> None:
    if given := [name for name in _OPTIONS if getattr(options, name) is not None]:
        raise UrtraceError(f"--{given[0]} is for files, not for --to {options.to}")


def run(options: argparse.Namespace) -> int:
    if not options.output:
        raise UrtraceError(f"--to {options.to} needs -o PATH")
    if options.table and options.to not in ("parquet", "csv"):
        raise UrtraceError(f"--table is for parquet and csv, not for --to {options.to}")
    if None not in (options.start, options.end) and options.end < options.start:
        raise UrtraceError("--end is before --start")
    if options.output == "-" and options.to in ("perfetto", "parquet") and os.isatty(1):
        raise UrtraceError(f"{options.to} is binary: send it to a file or a pipe")

    with loading():
        from urtrace.analysis.amounts import counted
        from urtrace.export.files.export import export
        from urtrace.export.files.selection import Selected, Selection
        from urtrace.export.new_files import clean_up_if_terminated
        from urtrace.export.progress import progress_bar

    clean_up_if_terminated()
    source = scope.source(options)
    with progress_bar("Writing", sum(chunk.visible for chunk in source.chunks.values())) as advance:
        selection = Selection(options.start, options.end, options.filter)
        export(
            selected := Selected(source, selection, advance, scheduler=options.scheduler),
            options.to,
            options.output,
            options.table,
        )
    for cause, count in selected.losses.items():
        complain(f"not in the trace: {cause}: {count}")
    kept = f"{counted(selected.calls, 'call')}, {counted(selected.commands, 'command')}"
    if options.table not in (None, "calls"):
        kept = f"{counted(selected.rows[options.table], 'row')} of {options.table}"
    complain(f"wrote {options.output}: {kept}")
    return 0


def _time(text: str) -> int:
    return nanoseconds(text, "s")


def _pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except (re.error, OverflowError) as error:
        raise argparse.ArgumentTypeError(f"{text!r} is no regular expression: {error}") from None
