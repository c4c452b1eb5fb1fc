"""What to record: each setting is an option of `run` and `env`, and a URTRACE_* variable."""

import argparse
import os
import re
import sys
from typing import NamedTuple

from urtrace.errors import UrtraceError
from urtrace.spec import APIS

_SIZE = r"(?ai)(\d+\.?\d*|\.\d+) *(?:([KMGT])(?:iB|B)?|B)?"
_SMALLEST_SIZE = 1 << 20
_LARGEST_SIZE = 1 << 60


class Settings(NamedTuple):
    """A field named `max_size` is the option --max-size and the variable URTRACE_MAX_SIZE."""

    output: str | None = None
    api: str | None = None
    filter: str | None = None
    last: str | None = None
    max_size: str | None = None
    paused: bool = False
    hip_tables: bool = False
    no_device_timing: bool = False
    stacks: bool = False
    mock: str | None = None
    inject: str | None = None
    plugin: str | None = None

    @classmethod
    def from_options(cls, options: argparse.Namespace) -> "Settings":
        return cls(*(getattr(options, field) for field in cls._fields))

    def variables(self) -> dict[str, str | None]:
        """The collector's variables. None means that one must not be set."""
        variables = {
            _variable(field): "1" if value is True else value or None
            for field, value in zip(self._fields, self, strict=True)
        }
        if self.plugin:  # for a program that has no interpreter of its own
            variables["URTRACE_PYTHON"] = os.environ.get("URTRACE_PYTHON") or sys.executable
        return variables

    def check(self) -> None:
        """Refuse here what the collector could only ignore."""
        for api in self.api.split(",") if self.api else ():
            if api not in APIS:
                raise UrtraceError(f"--api: '{api}' is not one of {', '.join(APIS)}")
        for option, size in (("--last", self.last), ("--max-size", self.max_size)):
            if size:
                _check_size(option, size)
        if self.filter:
            from urtrace.record.regex import check_filter

            check_filter(self.filter)
        if self.mock and self.mock != "1":
            from urtrace.record.mocking import configure

            configure(self.mock)
        if self.inject or self.plugin:
            from urtrace.record import faults

            faults.check(self.inject, self.plugin)


def add_options(parser: argparse.ArgumentParser) -> None:
    """Add an option for each setting, with its variable as the default."""

    def text(field: str, metavar: str, meaning: str, *short: str) -> None:
        parser.add_argument(
            *short,
            f"--{field.replace('_', '-')}",
            metavar=metavar,
            default=os.environ.get(_variable(field)),
            help=f"{meaning} [{_variable(field)}]",
        )

    def switch(field: str, meaning: str) -> None:
        parser.add_argument(
            f"--{field.replace('_', '-')}",
            action="store_true" if field.startswith("no_") else argparse.BooleanOptionalAction,
            default=os.environ.get(_variable(field), "") not in ("", "0"),
            help=f"{meaning} [{_variable(field)}=1]",
        )

    text("output", "TRACE", "the trace directory; by default a new one, here", "-o")
    text("api", "LIST", f"which of {','.join(APIS)} to record; by default all")
    text("filter", "REGEX", "record only functions whose whole name matches (POSIX extended)")
    text("last", "SIZE", "keep only the newest SIZE of calls, such as 500M")
    text("max_size", "SIZE", "stop recording after SIZE of calls, and count the rest")
    switch("no_device_timing", "record host calls only")
    switch("stacks", "record the native and Python call site of each call")
    switch("paused", "record nothing until `urtrace resume`")
    switch("hip_tables", "also hook HIP's dispatch tables, which displaces rocprofiler")
    add_mock_options(parser)
    add_fault_options(parser)


class _Joined(argparse.Action):
    """Repeats are joined by commas. The first takes the place of the variable."""

    def __call__(
        self, parser: object, namespace: object, values: object, option_string: object = None
    ) -> None:
        earlier = getattr(namespace, self.dest)
        setattr(namespace, self.dest, values if earlier is self.default else f"{earlier},{values}")


def add_fault_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--inject",
        action=_Joined,
        metavar="FUNCTION=ERROR[@N]",
        default=os.environ.get("URTRACE_INJECT"),
        help="fail that function: always, @N, @N+ or @25%%; also FUNCTION=delay:5ms, memory=64M "
        "and seed=N; repeatable [URTRACE_INJECT]",
    )
    parser.add_argument(
        "--plugin",
        metavar="FILE.py",
        type=os.path.abspath,
        default=os.environ.get("URTRACE_PLUGIN") or None,
        help="Python callbacks to run before, in place of or after calls [URTRACE_PLUGIN]",
    )


def add_mock_options(parser: argparse.ArgumentParser) -> None:
    def absolute(text: str) -> str | None:
        items = (os.path.abspath(i) if "." in i or "/" in i else i for i in text.split(","))
        return None if text == "0" else ",".join(items)

    given = absolute(os.environ.get("URTRACE_MOCK", ""))
    parser.add_argument(
        "--mock",
        action="store_const",
        const=given or "1",
        default=given,
        help="run on the mock device instead of a driver [URTRACE_MOCK=1]",
    )
    parser.add_argument(
        "--mock-as",
        dest="mock",
        type=absolute,
        metavar="LIST",
        help="the same, with these platforms: BACKEND[:DEVICES] or FILE.toml [URTRACE_MOCK]",
    )


def _variable(field: str) -> str:
    return f"URTRACE_{field.upper()}"


def _check_size(option: str, text: str) -> None:
    match = re.fullmatch(_SIZE, text)
    if not match:
        raise UrtraceError(f"{option}: '{text}' is not a size, such as 64M or 1.5G")
    size = float(match[1]) * 1024 ** " KMGT".index((match[2] or " ").upper())
    if size < _SMALLEST_SIZE:
        raise UrtraceError(f"{option}: {text} is too small; give at least 1M")
    if size > _LARGEST_SIZE:
        raise UrtraceError(f"{option}: {text} is too large")
