"""For maintainers: replace one release's facts in urtrace/spec/data with those of its headers."""

import argparse
from pathlib import Path

from urtrace.errors import UrtraceError
from urtrace.spec import APIS, facts
from urtrace.spec.extract import annotated, hip, opencl


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m urtrace.spec.extract", description=__doc__)
    parser.add_argument("api", choices=APIS)
    parser.add_argument("release")
    parser.add_argument("headers", type=Path, help="the main header, or the folder above CL or hip")
    parser.add_argument("more", type=Path, nargs="?", help="OpenCL-Docs, or HIP's later headers")
    options = parser.parse_args()
    try:
        if extract := {"opencl": opencl.extract, "hip": hip.extract}.get(options.api):
            found = extract(options.headers, options.more)
        else:
            found = annotated.extract(options.headers)
    except UrtraceError as error:
        parser.exit(1, f"{error}\n")
    known = facts.load(options.api) if facts.path(options.api).exists() else {}
    facts.save(options.api, known | {options.release: found})


main()
