"""Open a trace, or two side by side, in a browser."""

import argparse
import os
from pathlib import Path

from urtrace.cli import loading


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trace", metavar="TRACE", type=Path)
    parser.add_argument("other", metavar="OTHER", type=Path, nargs="?", help="one to compare with")
    parser.add_argument("--port", metavar="N", type=port, default=0, help="default: any free one")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    parser.add_argument("--follow", action="store_true", help="wait for processes yet to start")


def port(text: str) -> int:
    if not 0 <= int(text) < 1 << 16:
        raise ValueError(text)
    return int(text)


def run(options: argparse.Namespace) -> int:
    with loading():
        from urtrace.dashboards.app.server import serve

    paths = [path for path in (options.trace, options.other) if path]
    serve(paths, options.port, browser=not options.no_browser, follow=options.follow)
    os._exit(0)  # a thread may still be reading, and Arrow aborts if Python ends under it
