"""What a header cannot say about an API. docs/specs.md describes the files."""

import re
from functools import cache
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from urtrace.spec import APIS, OVERLAYS


class Part(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    pass


class Meaning(Part, frozen=True):
    """What is known of one parameter or field. None says nothing."""

    read_as: str | None = None
    name: str | None = None
    count: int | str | tuple[int | str, ...] | None = None
    in_bytes: bool | None = None
    zero_is_open: bool | None = None
    stride: int | None = None
    content: Literal["source", "il", "binary", "log"] | None = None
    each: "Meaning | None" = None
    select: str | None = None
    cases: dict[str, str] | None = None
    member: str | None = None
    omit: bool | None = None
    may_hold: tuple[str, ...] | None = None
    named_by: str | None = None
    direction: Literal["in", "out", "inout"] | None = None
    always: bool | None = None
    effect: Literal["creates", "retains", "releases", "destroys", "none"] | None = None
    size: str | None = None
    status: bool | None = None

    @property
    def limits(self) -> tuple[int | str, ...]:
        if self.count is None:
            return ()
        return self.count if isinstance(self.count, tuple) else (self.count,)

    def updated(self, other: "Meaning") -> "Meaning":
        stated = {n: v for n in Meaning.__struct_fields__ if (v := getattr(other, n)) is not None}
        return msgspec.structs.replace(self, **stated)


class Rule(Meaning, frozen=True):
    on: str = "*"
    type: str = "*"


class Group(Part, frozen=True):
    """Constants that name the values of a type, besides those that the header lists under it."""

    names: str = ""
    listed_under: str = ""
    type: str = ""
    flags: bool = False


class About(Part, frozen=True):
    title: str
    label: str  # where there is little room
    files: str  # the names of the libraries that hold it, up to ".so"
    traced: str  # for `urtrace doctor`


class Failures(Part, frozen=True):
    likely: str  # what can happen to a correct program, most telling first
    otherwise: str  # for a function whose documentation lists no errors
    out_of_memory: dict[str, str]  # the status, and the functions that give it


class Severity(Part, frozen=True):
    """What `urtrace check` makes of a failed call. Both are regular expressions."""

    on: str
    results: str
    level: Literal["error", "warning"] | None = None  # None for an answer
    unless_query: bool = False


class Overlay(Part, frozen=True):
    about: About
    failures: Failures
    library: dict[str, Any]
    status: str
    status_type: str
    handle_name: str
    rules: tuple[Rule, ...]
    releases: dict[str, dict[str, Any]] = {}
    headers: tuple[str, ...] = ()  # if they are annotated; the main one is first
    chain: str = ""
    flags: str = ""
    not_values: str = ""
    kinds: dict[str, str] = {}
    types: dict[str, str] = {}
    enums: dict[str, Group] = {}
    properties: dict[str, dict[str, str]] = {}
    results: dict[str, str] = {}
    enqueues: dict[str, str] = {}
    roles: dict[str, str] = {}  # regular expressions
    synonyms: dict[str, str] = {}
    severities: tuple[Severity, ...] = ()


@cache
def load(api: str) -> Overlay:
    return msgspec.toml.decode(Path(OVERLAYS, f"{api}.toml").read_bytes(), type=Overlay)


def every() -> dict[str, Overlay]:
    return {api: load(api) for api in APIS}


def titles() -> str:
    *others, last = (said.about.title for said in every().values())
    return f"{', '.join(others)} or {last}"


def matches(patterns: str, text: str) -> bool:
    """Patterns are split by white space. `*` is any text, `{a,b}` is either, `^` is a star."""
    return _compiled(patterns).fullmatch(text) is not None


def first_match(table: dict[str, str], text: str) -> str | None:
    """The first key whose patterns match."""
    return next((key for key, patterns in table.items() if matches(patterns, text)), None)


def split(patterns: str) -> list[str]:
    return re.sub(r",\s+", ",", patterns).split()


@cache
def _compiled(patterns: str) -> re.Pattern[str]:
    symbols = {"*": ".*", "{": "(?:", "}": ")", ",": "|", "^": r"\*"}
    return re.compile(
        "|".join("".join(symbols.get(c, re.escape(c)) for c in p) for p in split(patterns))
    )
