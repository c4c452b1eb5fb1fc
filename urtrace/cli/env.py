"""Print shell commands that record everything started afterwards.

Use it as: eval "$(urtrace env -o TRACE)"
"""

import argparse
import os
import shlex
import sys

from urtrace.cli import complain
from urtrace.record import activation, directory, jobs
from urtrace.record.settings import Settings, add_options


def configure(parser: argparse.ArgumentParser) -> None:
    add_options(parser)
    parser.add_argument("--off", action="store_true", help="stop recording what starts later")


def run(options: argparse.Namespace) -> int:
    changes = activation.reversal(os.environ) if options.off else _begin(options)
    for name, value in changes.items():
        if value is not None:
            sys.stdout.buffer.write(os.fsencode(f"export {name}={shlex.quote(value)};\n"))
        elif name in os.environ:
            sys.stdout.buffer.write(f"unset {name};\n".encode())
    return 0


def _begin(options: argparse.Namespace) -> dict[str, str | None]:
    settings = Settings.from_options(options)
    settings.check()
    changes = activation.changes(settings, os.environ)
    rank = jobs.rank_of(os.environ)
    trace = directory.create(settings.output, (), rank, paused=settings.paused)
    if not settings.output:
        complain(f"recording to {trace}")
    return {**changes, "URTRACE_OUTPUT": trace}
