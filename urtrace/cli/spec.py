"""List the API releases that are known, or add one from its header."""

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    actions.add_parser("list", help="show the built-in and added releases")
    add = actions.add_parser("add", help="learn a release of a oneAPI runtime")
    add.add_argument("header", metavar="HEADER", help="its ur_api.h or ze_api.h")


def run(options: argparse.Namespace) -> int:
    if options.action == "add":
        _add(options.header)
    else:
        _list()
    return 0


def _add(header: str) -> None:
    from pathlib import Path

    from urtrace.cli import complain
    from urtrace.record import plans
    from urtrace.spec.extract.added import from_header

    spec, unexplained = from_header(Path(header))
    path = plans.install(spec)
    calls = sum(function.role == "call" for function in spec.functions)
    print(f"Added {spec.api} {spec.release}, with {calls} functions: {path}")
    if unexplained:
        complain(f"recorded as addresses or bytes, with no meaning: {', '.join(unexplained)}")


def _list() -> None:
    from urtrace.record import plans
    from urtrace.spec import APIS, facts

    rows = [
        (api, release, sum(isinstance(fact, facts.Function) for fact in found), "built in")
        for api in APIS
        for release, found in facts.load(api).items()
    ]
    rows += [
        (spec.api, spec.release, sum(f.role == "call" for f in spec.functions), "added")
        for spec in plans.installed()
    ]
    for api, release, calls, source in [("API", "RELEASE", "FUNCTIONS", "SOURCE"), *rows]:
        print(f"{api:12}{release:16}{calls:>9}  {source}")
