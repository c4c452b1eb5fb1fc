"""--inject for this process, from Python."""

import os
import re
from typing import Self

active: list["Faults"] = []


class Faults:
    """In effect until they are removed, or until the end of their `with` block."""

    def __init__(self, faults: tuple[str, ...]) -> None:
        from urtrace.mock import memory

        self.text = ",".join(faults)
        memory.controls()
        memory.refuse_missed_layers(re.split("[, ]", self.text))
        _apply([*active, self])
        active.append(self)

    def remove(self) -> None:
        if self in active:
            active.remove(self)
            _apply(active)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.remove()


def inject(*faults: str) -> Faults:
    """Each is written as for --inject. Calls are counted afresh whenever the faults change."""
    return Faults(faults)


def _apply(faults: list[Faults]) -> None:
    from urtrace.mock import memory

    text = ",".join([*(each.text for each in faults), os.environ.get("URTRACE_INJECT", "")])
    memory.refuse(memory.controls().inject(os.fsencode(text.replace("\0", "?"))))
