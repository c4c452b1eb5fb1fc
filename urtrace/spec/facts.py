"""What an API's headers state, with no meaning added.

A type is text: a name, then any of ` const`, `*` and `[N]`, innermost first. The names that
nothing defines are `void`, `char`, and a letter with a width in bits: `i32`, `u64`, `f32`, `b8`.
A file holds one fact a line, with the releases that it is true of.
"""

import math
from collections import defaultdict
from pathlib import Path
from typing import TypeAlias

import msgspec
from msgspec import Struct

DATA = Path(__file__).parent / "data"


class Member(Struct, frozen=True, array_like=True, omit_defaults=True):
    name: str
    type: str
    notes: str = ""  # oneAPI's annotations: [in][range(0, count)]
    offset: int = 0


class Named(
    Struct, frozen=True, array_like=True, omit_defaults=True, tag_field="is", tag=str.lower
):
    name: str


class Typedef(Named, frozen=True):
    type: str


class Opaque(Named, frozen=True):
    """A struct that is declared and never defined."""


class Record(Named, frozen=True):
    size: int
    members: tuple[Member, ...]
    union: bool = False


class Enum(Named, frozen=True):
    type: str


class Constant(Named, frozen=True):
    value: int
    groups: tuple[str, ...] = ()  # its enum, or the types that its macro is listed under
    type: str = ""  # of the result of this query, or the struct of this structure type


class Signature(Named, frozen=True):
    returns: str
    members: tuple[Member, ...]


class Function(Signature, frozen=True):
    pass


class Table(Named, frozen=True):
    slots: tuple[str, ...]


Fact: TypeAlias = Typedef | Opaque | Record | Enum | Constant | Signature | Function | Table
_Line: TypeAlias = tuple[str, Fact]


def path(api: str, directory: Path = DATA) -> Path:
    return directory / f"{api}.jsonl"


def load(api: str, directory: Path = DATA) -> dict[str, list[Fact]]:
    """The facts of each release, oldest release first."""
    releases = defaultdict(list)
    lines = msgspec.json.Decoder(_Line).decode_lines(path(api, directory).read_bytes())
    for names, fact in lines:
        for name in names.split():
            releases[name].append(fact)
    return {name: releases[name] for name in sorted(releases, key=_version)}


def save(api: str, releases: dict[str, list[Fact]], directory: Path = DATA) -> None:
    holders = defaultdict(list)
    for name in sorted(releases, key=_version):
        for fact in releases[name]:
            holders[fact].append(name)
    ordered = sorted(holders, key=lambda fact: (type(fact).__name__, fact.name))
    lines = [(" ".join(holders[fact]), fact) for fact in ordered]
    path(api, directory).write_bytes(msgspec.json.Encoder().encode_lines(lines))


def _version(release: str) -> list[float]:
    """2026.1 stands for its latest patch, so it comes after 2026.1.0."""
    return [*map(int, release.split(".")), math.inf]
