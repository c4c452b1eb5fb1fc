"""Times and sizes as people read them."""

import math
import re
from typing import NamedTuple

from urtrace.analysis import amounts

TIMES = {"ns": 1, "µs": 10**3, "ms": 10**6, "s": 10**9}
SIZES = {"B": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30, "TiB": 1 << 40}


def unit_for(largest: float, units: dict[str, int] = TIMES) -> tuple[str, int]:
    """The largest unit that leaves a whole part."""
    fitting = [unit for unit in units.items() if unit[1] <= max(largest, 1)]
    return fitting[-1]


def duration(nanoseconds: float | None) -> str:
    if nanoseconds is None:
        return "-"
    return re.sub("(?=[num]?s)", " ", amounts.duration(nanoseconds), count=1).replace("us", "µs")


def size(count: float | None) -> str:
    return "-" if count is None else amounts.size(count)


def moment(nanoseconds: int) -> str:
    """As 1.234 567 890 s."""
    whole, part = divmod(abs(nanoseconds), 10**9)
    return f"{'-' * (nanoseconds < 0)}{whole}.{part:011,} s".replace(",", "\u202f")


class Scale(NamedTuple):
    """A time axis, which counts from a round time nearby once it is zoomed in far."""

    offset: int
    name: str
    unit: int

    @classmethod
    def of(cls, start: int, end: int) -> "Scale":
        round_to = 10 ** math.floor(math.log10(max(1, end - start)))
        offset = start - start % round_to if start > 20 * (end - start) else 0
        return cls(offset, *unit_for((end - start) / 2))

    def axis(self, start: int, end: int) -> dict[str, object]:
        since = moment(self.offset).removesuffix(" s").rstrip("0\u202f").rstrip(".")
        return {
            "range": [(start - self.offset) / self.unit, (end - self.offset) / self.unit],
            "ticksuffix": f" {self.name}",
            "exponentformat": "none",
            "title": f"time after {since} s" if self.offset else "time since the start",
        }
