"""Show which runtimes are here, and how each would be traced."""

import argparse
import os
from typing import TYPE_CHECKING

from urtrace.cli import printable

if TYPE_CHECKING:
    from urtrace.read.process import Process
    from urtrace.record.discovery import Found

_XPTI_MISSING = 7  # a loss counter


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "libraries", nargs="*", metavar="LIBRARY", help="examine these files, and search no further"
    )


def run(options: argparse.Namespace) -> int:
    from concurrent.futures import ThreadPoolExecutor

    from urtrace.record.discovery import Found, find_runtimes
    from urtrace.spec.overlay import titles

    named = [Found(os.path.abspath(path), "command line") for path in options.libraries]
    runtimes = named or find_runtimes()
    if not runtimes:
        print(f"No {titles()} library found. Name one: urtrace doctor LIBRARY")
    traceable = []
    with ThreadPoolExecutor(4) as pool:
        for found, facts in zip(runtimes, pool.map(_examine, runtimes), strict=True):
            print(printable(found.library))
            for label, text in {"found in": found.source, **facts}.items():
                print(f"  {label:10}{printable(text)}")
            traceable.append("problem" not in facts)
    return 0 if (all(traceable) if named else any(traceable)) else 1


def _examine(found: "Found") -> dict[str, str]:
    import tempfile

    from urtrace.read.source import Source
    from urtrace.record.probe import probe
    from urtrace.spec.overlay import titles

    with tempfile.TemporaryDirectory() as trace:
        outcome = probe(found.library, trace, is_driver=found.is_driver)
        if not outcome.loaded:
            return {"problem": f"it does not load: {outcome.text}"}
        if found.is_driver:
            how = "at the OpenCL loader that programs reach it through"
            return {"holds": f"an OpenCL driver: {outcome.text}", "traced": how}
        if not os.listdir(trace):
            return {"problem": f"it is no {titles()} library, and links none"}
        return _describe(found.library, Source(trace).processes[0])


def _describe(library: str, process: "Process") -> dict[str, str]:
    from urtrace.spec import APIS, overlay

    hooked = [entry for entry in process.libraries + process.unknown if entry[0] in APIS]
    own = [(api, path) for api, path in hooked if _is_same(path, library)]
    if process.counters[_XPTI_MISSING]:
        return {"problem": "Unified Runtime is inside it, but libxptifw.so does not load"}
    if not own:
        return {"traced": "through " + ", ".join(path for _, path in hooked)}
    api, path = own[0]
    about = overlay.load(api).about
    in_sycl = api == "ur" and os.path.basename(path).startswith("libsycl")
    how = "through XPTI, as libsycl exports none of it" if in_sycl else about.traced
    if own[0] in process.unknown:
        how += "; with raw arguments, until `urtrace spec add HEADER` teaches it this release"
        return {"holds": f"{about.title} of an unknown release", "traced": how}
    return {"holds": f"{about.title}, read as release {process.releases[api]}", "traced": how}


def _is_same(path: str, other: str) -> bool:
    return os.path.realpath(path) == os.path.realpath(other)
