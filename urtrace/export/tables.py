"""Small tables as aligned text."""

from collections.abc import Iterator


def table(title: str, heads: list[str], rows: list[list[str]], numeric: int) -> Iterator[str]:
    """The first `numeric` columns are aligned to the right."""
    if rows:
        yield title
        widths = [max(map(len, column)) for column in zip(heads, *rows, strict=True)]
        widths[-1] = 0  # a kernel's name can be very long
        forms = [f"{'>' if i < numeric else '<'}{width or ''}" for i, width in enumerate(widths)]
        for row in [heads, *rows]:
            yield "  ".join(["", *map(format, row, forms)]).rstrip()


def more(count: int, most: int | None, command: str) -> Iterator[str]:
    if most and count > most:
        yield f"  and {count - most:,} more: see `urtrace {command} --all`"


def shortened(name: str, most: int | None) -> str:
    """With `most` rows shown, a long name loses its middle."""
    return f"{name[:50]}...{name[-27:]}" if most and len(name) > 80 else name
