"""What the type names of one release stand for, once the overlay has had its say."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from urtrace.spec import facts
from urtrace.spec.overlay import Group, Overlay, first_match, matches


class Names:
    def __init__(self, found: Sequence[facts.Fact], overlay: Overlay) -> None:
        self._overlay = overlay
        self.facts = {fact.name: fact for fact in found}
        for name, c_type in overlay.types.items():
            target = self.facts.get(c_type)
            is_copy = name not in self.facts and isinstance(target, facts.Record)
            self.facts[name] = (
                replace(target, name=name) if target and is_copy else facts.Typedef(name, c_type)
            )
        for name, group in overlay.enums.items():
            self.facts.setdefault(name, facts.Typedef(name, group.type))
        # Of two names for one value, the shorter is the core one or the current one.
        self.constants = sorted(
            (
                fact
                for fact in found
                if isinstance(fact, facts.Constant) and not matches(overlay.not_values, fact.name)
            ),
            key=lambda constant: (constant.value, len(constant.name), constant.name),
        )
        self._values: dict[str, list[facts.Constant]] = defaultdict(list)
        for constant in self.constants:
            for name in self._enums_of(constant):
                self._values[name].append(constant)

    def aliases(self, c_type: str) -> Iterator[str]:
        """A type, then what each typedef in turn stands for, without `const`."""
        while True:
            c_type = c_type.removesuffix(" const")
            yield c_type
            fact = self.facts.get(c_type)
            if not isinstance(fact, facts.Typedef | facts.Enum):
                return
            c_type = fact.type

    def values(self, name: str) -> list[facts.Constant]:
        """The constants that name a type's values. Empty if it is a plain number."""
        return self._values.get(name, []) if name in self.facts else []

    def is_flags(self, name: str) -> bool:
        by_name = any(matches(self._overlay.flags, alias) for alias in self.aliases(name))
        return by_name or self._overlay.enums.get(name, Group()).flags

    def handle_kind(self, name: str) -> str | None:
        """A handle is a typedef of a pointer to a struct that is never defined."""
        if kind := first_match(self._overlay.kinds, name):
            return kind
        fact = self.facts.get(name)
        if not isinstance(fact, facts.Typedef) or not fact.type.endswith("*"):
            return None
        *_, target = self.aliases(fact.type[:-1])
        named = re.fullmatch(self._overlay.handle_name, name)
        if not named or not isinstance(self.facts.get(target), facts.Opaque):
            return None
        return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", named[1]).lower()

    def result_type(self, query: facts.Constant) -> str:
        return first_match(self._overlay.results, query.name) or query.type

    def _enums_of(self, constant: facts.Constant) -> set[str]:
        return set(constant.groups) | {
            name
            for name, group in self._overlay.enums.items()
            if matches(group.names, constant.name)
            or any(matches(group.listed_under, listed) for listed in constant.groups)
        }
