"""What was copied, filled and mapped, and how fast."""

from dash import html

from urtrace.analysis.transfers import KINDS
from urtrace.dashboards import figures, units
from urtrace.dashboards.app.pages import common
from urtrace.dashboards.app.session import Session
from urtrace.dashboards.app.view import ROWS, View
from urtrace.dashboards.app.widgets import Page, card, note, plot, row, table
from urtrace.export.columns import numbers, present


def page(session: Session, view: View) -> Page:
    index, theme = session.indexes[view.trace], view.colours
    if not (transfers := index.device.transfers):
        return Page(
            [
                common.not_yet(
                    index, "Nothing was copied, filled or mapped, or device timing was off."
                )
            ]
        )
    rows = (
        row(
            t.kind,
            (t.direction or "").replace("_", " "),
            t.device,
            f"{t.commands:,}",
            units.size(t.bytes),
            units.size(t.bytes_per_second) + "/s" * bool(t.bytes_per_second),
            *map(units.duration, (None if t.max_ns is None else t.total_ns, t.p50_ns, t.max_ns)),
        )
        for t in transfers[:ROWS]
    )
    heads = "Kind, Direction, Device*, Count>, Bytes>, Bandwidth>, Total>, Median>, Max>"
    sample = index.device.sample(KINDS)
    times = (numbers(sample["end_ns"]) - numbers(sample["start_ns"]))[present(sample["end_ns"])]
    sampled = len(sample) < sum(t.commands for t in transfers)
    plots = [
        card("Bandwidth against size", plot(figures.transfers(sample, theme))),
        card("Durations", plot(figures.durations(times, theme))),
    ]
    notes = [note(f"The figures are of {len(sample):,} evenly spaced transfers.")] * sampled
    return Page([card("Transfers", table(heads, rows)), html.Div(plots, className="pairs"), *notes])
