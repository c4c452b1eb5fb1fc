"""The names that properties and their values have in every API."""

import re
import tomllib
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import Any

from urtrace.spec.model import EnumType
from urtrace.spec.overlay import first_match

DATA = Path(__file__).parent / "data"


def snake_case(name: str) -> str:
    if re.match(r"[A-Z0-9]+_", name):
        return name.lower()
    return re.sub(r"(?<=[a-z])(?=[A-Z][a-zA-Z])|(?<=[A-Z0-9])(?=[A-Z][a-z]{2})", "_", name).lower()


@cache
def property_of(name: str) -> tuple[str, int | None]:
    """The property that a query, an output or a field stands for, and which element of it."""
    names = _names()
    plain = re.sub(names["suffix"], "", snake_case(re.sub(names["prefix"], "", name)))
    property_name, _, element = (first_match(names["same"], plain) or plain).partition(".")
    return property_name, int(element) if element else None


def short_names(enum: EnumType) -> dict[str, str]:
    """Each value's name without the words that they all start with."""
    words = {
        name: re.sub(_names()["suffix"], "", snake_case(name)).split("_") for name in enum.values
    }
    columns = zip(*(each[:-1] for each in words.values()), strict=False)
    shared = len(list(takewhile(lambda column: len(set(column)) == 1, columns)))
    return {name: "_".join(each[shared:]) for name, each in words.items()}


@cache
def _names() -> dict[str, Any]:
    return tomllib.loads((DATA / "names.toml").read_text())
