"""What pages are made of. assets/widgets.js draws these, and puts text only in text nodes."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from dash import html
from dash.development.base_component import Component

from urtrace.dashboards.app.view import ROWS, View
from urtrace.dashboards.figures.for_browsers import encoded
from urtrace.dashboards.index.search import MAX_FIRST
from urtrace.dashboards.theme import Figure, Json, shorten
from urtrace.export.scalars import printable

MOST_TEXT = 400
Cell = str | Json | list[Any] | None


class Page(NamedTuple):
    main: Sequence[Any] = ()
    controls: Sequence[Any] = ()
    side: Sequence[Any] = ()
    timelines: Sequence[Json] = ()


class Widget(Component):
    """Dash spends too long on each component for every cell of a table to be one."""

    _namespace, _type = "urtrace", "Widget"
    _prop_names = available_properties = ["id", "kind", "data", "view"]  # noqa: RUF012
    _valid_wildcard_attributes = available_wildcard_properties = []  # noqa: RUF012

    def __init__(self, **props: Any) -> None:
        super().__init__(**props)  # type: ignore[no-untyped-call]


def widget(kind: str, **data: Any) -> Widget:
    return Widget(kind=kind, data=data)


def text(words: object, style: str = "", most: int = MOST_TEXT, **more: Any) -> Json:
    return {"text": shorten(str(words), most), "style": style, **more}


def code(source: str, most: int) -> str:
    """Text of many lines, for a <pre>."""
    lines = source[:most].expandtabs(4).splitlines()
    return "\n".join(map(printable, lines)) + "\n… (cut)" * (len(source) > most)


def link(words: object, style: str = "", **to: Any) -> Json:
    """`to` changes the view, in which None removes a parameter."""
    return text(words, style, to=to)


def share(part: float, whole: float) -> Json:
    return text(f"{part / max(whole, 1):.1%}", "share", bar=min(1, part / max(whole, 1)))


def line(*cells: Cell, style: str = "") -> Widget:
    return widget("Line", cells=cells, style=style)


def note(words: str, style: str = "") -> Widget:
    return line(text(words, most=2000), style=f"note {style}")


def card(title: str, *children: Any, style: str = "") -> Component:
    return html.Section([html.H2(shorten(title, MOST_TEXT)), *children], className=f"card {style}")


def plot(figure: Figure) -> Widget:
    return widget("Plot", figure=encoded(figure))


def facts(pairs: Iterable[tuple[str, Cell]]) -> Widget:
    return widget("Facts", pairs=[(name, value) for name, value in pairs if value])


def row(*cells: Cell, chosen: bool = False, **to: Any) -> Json:
    return {"cells": cells, "to": to or None, "chosen": chosen}


def table(heads: str, rows: Iterable[Json], sortable: Iterable[str] = ()) -> Widget:
    """`heads` are separated by commas. One that ends in > has numbers, and in * takes the room."""
    styles = {">": "number", "*": "wide"}
    columns = [(head.rstrip(">*"), styles.get(head[-1:], "")) for head in heads.split(", ")]
    return widget("Table", columns=columns, rows=list(rows), sortable=list(sortable))


def field(key: str, name: str, hint: str = "", style: str = "") -> Widget:
    return widget("Field", parameter=key, name=name, hint=hint, style=style)


def tick(key: str, name: str) -> Widget:
    return widget("Tick", parameter=key, name=name)


def pager(view: View, total: int, noun: str) -> Widget:
    first, last = min(view.first, total), min(view.first + ROWS, total)
    more = last < total and last <= MAX_FIRST
    return line(
        text(
            f"{first + 1:,} to {last:,} of {total:,} {noun}"
            if last > first
            else f"{total:,} {noun}",
            "count",
        ),
        link("Previous", "button", first=max(0, first - ROWS) or None) if view.first else None,
        link("Next", "button", first=last) if more else None,
        style="pager",
    )
