"""What a spec cannot say about a function: the files in urtrace/mock/data."""

from typing import Any

import msgspec

from urtrace.mock.naming import DATA
from urtrace.spec.overlay import matches

Operands = dict[str, str]


class Behaviour(msgspec.Struct, forbid_unknown_fields=True):
    """Text is a list of patterns, as in the specs' overlays, or of alternative expressions."""

    rules: list[dict[str, Any]]  # `on`, then verbs with their operands. The later rule wins.
    operands: dict[str, Operands]  # each verb's, unless a rule says otherwise
    places: dict[str, Operands]  # what a transfer's `to` and `from` may name
    weights: dict[str, str]  # the number that `#value` is, by the value's name
    errors: dict[str, str]  # by cause. Any other cause is BAD_VALUE.
    bad_handles: dict[str, str]  # by kind
    optional: str = ""  # FUNCTION.PARAMETER: handles, and outputs for handles, that may be null
    required: str = ""  # except these
    unchecked: str = ""  # FUNCTION.PARAMETER: handles that are not the mock's
    owned: str = ""  # handle types whose objects end with the object that they were made from
    registered: str = ""  # handle types that are addresses in the program
    native: str = ""  # parameters that are native handles
    command_types: str = ""  # enums
    device_type: str = ""
    unsupported: str = ""  # functions and handle types that the driver does not have
    extra: str = ""  # FUNCTION.PARAMETER: optional outputs for a second new object
    kinds: dict[str, str] = {}  # kinds that the model treats as others
    left_out: str = ""  # releases
    success_clears_last_error: str = ""
    tables: dict[str, str] = {}
    symbols: dict[str, str] = {}

    def verbs(self, function: str) -> dict[str, Any]:
        """What the rules say about a function."""
        found: dict[str, Any] = {}
        for rule in self.rules:
            if matches(rule["on"], function):
                for verb, given in rule.items():
                    found[verb] = found.get(verb, {}) | given if isinstance(given, dict) else given
        return found


def load(api: str) -> Behaviour:
    return msgspec.toml.decode((DATA / f"{api}.toml").read_bytes(), type=Behaviour)
