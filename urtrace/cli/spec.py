"""List the API releases that are known, or add one from its header."""

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    actions.add_parser("list", help="show the built-in and added releases")
    add = actions.add_parser("add", help="learn a Unified Runtime release")
    add.add_argument("header", metavar="HEADER", help="its ur_api.h")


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
    print(f"Added ur {spec.release}, with {calls} functions: {path}")
    if unexplained:
        complain(f"recorded as addresses or bytes, with no meaning: {', '.join(unexplained)}")


def _list() -> None:
    from urtrace.record import plans
    from urtrace.spec import catalog

    print(f"{'API':8}{'RELEASE':16}{'FUNCTIONS':>9}  SOURCE")
    for source, specs in (("built in", catalog.builtin()), ("added", plans.installed())):
        for spec in specs:
            if spec.api in catalog.APIS:
                calls = sum(function.role == "call" for function in spec.functions)
                print(f"{spec.api:8}{spec.release:16}{calls:9}  {source}")
