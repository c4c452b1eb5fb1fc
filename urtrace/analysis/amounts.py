"""Numbers as they stand in a sentence."""

LARGEST_SIZE = 1 << 48  # a size past the address space is a mistake, and would overflow its sums


def counted(number: int, noun: str, plural: str = "s") -> str:
    return f"{number:,} {noun}{'' if number == 1 else plural}"


def duration(nanoseconds: float) -> str:
    """As 870ns, 12.3us, 1.5s."""
    return _scaled(nanoseconds, 1000, ("ns", "us", "ms", "s"))


def size(count: float) -> str:
    return _scaled(count, 1024, (" B", " KiB", " MiB", " GiB", " TiB"))


def _scaled(value: float, base: int, units: tuple[str, ...]) -> str:
    power = sum(abs(value) >= base**n for n in range(1, len(units)))
    return f"{value / base**power:,.{min(power, 1)}f}{units[power]}"
