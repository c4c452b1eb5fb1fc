"""For maintainers: replace one release's facts in urtrace/spec/data with those of its headers."""

import argparse
from pathlib import Path

from urtrace.errors import UrtraceError
from urtrace.spec import facts
from urtrace.spec.extract import hip, opencl, ur


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m urtrace.spec.extract", description=__doc__)
    parser.add_argument("api", choices=("opencl", "ur", "hip"))
    parser.add_argument("release")
    parser.add_argument("headers", type=Path, help="ur_api.h, or the directory above CL or hip")
    parser.add_argument("more", type=Path, nargs="?", help="OpenCL-Docs, or HIP's later headers")
    options = parser.parse_args()
    try:
        if options.api == "ur":
            found = ur.extract(options.headers)
        else:
            extract = opencl.extract if options.api == "opencl" else hip.extract
            found = extract(options.headers, options.more)
    except UrtraceError as error:
        parser.exit(1, f"{error}\n")
    facts.save(options.api, facts.load(options.api) | {options.release: found})


main()
