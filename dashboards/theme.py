"""Colours, and the frame that every figure shares."""

import html
import re
import zlib
from typing import Any, NamedTuple

from urtrace.export.scalars import printable

FONT = "Inter, system-ui, -apple-system, 'Segoe UI', Roboto, sans-serif"
Json = dict[str, Any]
Figure = Json  # plotly's data and layout, which may hold numpy's arrays


class Theme(NamedTuple):
    paper: str
    band: str
    grid: str
    text: str
    faint: str
    error: str
    series: tuple[str, ...]  # for lines and bars
    fills: tuple[str, ...]  # for spans, which carry dark labels


# The series are after Okabe and Ito, and the fills after Paul Tol's light scheme: both stay
# distinct with any of the common colour blindnesses.
FILLS = ("#77aadd", "#ee8866", "#e6cf6e", "#44bb99", "#ffaabb", "#8fd3f5", "#bbcc33", "#b3a2e0")
LIGHT = Theme(
    "#ffffff", "#f2f4f8", "#e8ebf0", "#1b2230", "#626d80", "#c4321a",
    ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"), FILLS,
)  # fmt: skip
DARK = Theme(
    "#171b23", "#202631", "#272e3b", "#e4e8f0", "#96a1b5", "#ff7b63",
    ("#56b4e9", "#f0b030", "#2fc79c", "#dd92bc", "#f0e442", "#ee7f3c"), FILLS,
)  # fmt: skip
THEMES = {"light": LIGHT, "dark": DARK}


def shorten(text: str, most: int) -> str:
    text = printable(text[: most + 1])
    return text if len(text) <= most else text[: most - 1] + "…"


def brief(name: str) -> str:
    """A kernel's name without its namespaces and SYCL's wrapper, in which all look alike."""
    name = re.sub(r"(?<!\w)(?:\w++::|\(anonymous namespace\)::)++", "", name[:2000])
    return re.sub(r"^(?:__pf_kernel_wrapper|RoundedRangeKernel)<(.*?) ?>$", r"\1", name)


def label(text: str, most: int = 120) -> str:
    """Plotly reads tags and %{templates} in every text, so text from a trace goes through this."""
    return html.escape(shorten(text, most), quote=False).replace("%", "&#37;")


def fill_of(name: str) -> int:
    """A name has the same colour in every trace."""
    return zlib.crc32(name.encode()) % len(FILLS)


def figure(theme: Theme, data: list[Json], height: int, **layout: Any) -> Figure:
    axis = {
        "gridcolor": theme.grid,
        "zeroline": False,
        "automargin": True,
        "ticklabelstandoff": 3,
        "tickfont": {"color": theme.faint, "size": 11},
    }
    for name in ("xaxis", "yaxis"):
        layout[name] = axis | layout.get(name, {})
        if title := layout[name].get("title"):
            font = {"color": theme.faint, "size": 11}
            layout[name]["title"] = {"text": title, "font": font, "standoff": 8}
    common = {
        "template": {"layout": {"colorway": list(theme.series)}},
        "height": height,
        "paper_bgcolor": theme.paper,
        "plot_bgcolor": theme.paper,
        "font": {"family": FONT, "size": 12, "color": theme.text},
        "margin": {"l": 8, "r": 16, "t": 8, "b": 8},
        "showlegend": False,
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
        "hoverlabel": {
            "bgcolor": theme.band,
            "bordercolor": theme.grid,
            "font": {"color": theme.text},
        },
    }
    return {"data": data, "layout": common | layout}


def empty(theme: Theme, why: str) -> Figure:
    note = {"text": why, "showarrow": False, "font": {"color": theme.faint}}
    note |= {"xref": "paper", "yref": "paper", "x": 0.5, "y": 0.5}
    hidden = {"visible": False}
    return figure(theme, [], 96, annotations=[note], xaxis=hidden, yaxis=hidden)
