"""A mock platform, and the file that describes it."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from urtrace.errors import UrtraceError

Value: TypeAlias = bool | int | float | str | bytes | Sequence["Value"]
Sections: TypeAlias = Mapping[str, Mapping[str, Value]]


class Platform:
    """One platform with its devices, which is also one adapter of Unified Runtime's.

    `devices` is how many there are, or a list with each one's own properties. Other keywords are
    properties of every device. `objects` has those of other kinds: {"kernel": {"num_regs": 9}}.
    """

    def __init__(
        self,
        backend: str = "opencl",
        devices: int | Sequence[Mapping[str, Value]] = 1,
        *,
        objects: Sections | None = None,
        **properties: Value,
    ) -> None:
        count = devices if isinstance(devices, int) else len(devices)
        self.sections: dict[str, dict[str, Value]] = {
            "platform": {"backend": backend, "devices": count},
            "device": properties,
        }
        for index, own in enumerate(() if isinstance(devices, int) else devices):
            self.sections[f"device.{index}"] = dict(own)
        for kind, given in (objects or {}).items():
            self.sections.setdefault(kind, {}).update(given)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Platform":
        """From a file, such as one that `urtrace mock clone` wrote."""
        import tomllib

        try:
            with open(path, encoding="utf-8-sig") as file:
                tables = tomllib.loads(file.read())
        except (OSError, ValueError) as error:
            raise UrtraceError(f"mock: cannot read {os.fspath(path)}: {error}") from None
        return cls(objects=_sections("platform", tables))

    def __str__(self) -> str:
        """The text of its file."""
        return "\n".join(
            f"[{section}]\n" + "".join(f"{name} = {_written(v)}\n" for name, v in given.items())
            for section, given in self.sections.items()
            if given
        )


def _sections(
    name: str, table: Mapping[str, object], prefix: str = ""
) -> dict[str, dict[str, Value]]:
    found: dict[str, dict[str, Value]] = {name: {}}
    for key, value in table.items():
        if isinstance(value, dict):
            for section, given in _sections(prefix + key, value, f"{prefix}{key}.").items():
                found.setdefault(section, {}).update(given)
        else:
            found[name][key] = value  # type: ignore[assignment]
    return found


def _written(value: Value) -> str:
    if isinstance(value, bool | int | float | str):
        text = json.dumps(value, ensure_ascii=False)
        return "".join(c if c.isprintable() or c > "\uffff" else f"\\u{ord(c):04x}" for c in text)
    if isinstance(value, Sequence):
        return f"[{', '.join(map(_written, value))}]"
    raise UrtraceError(f"mock: a property cannot be {value!r}")
