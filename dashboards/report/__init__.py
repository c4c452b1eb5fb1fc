"""A trace as HTML that needs no server: the report, and a summary for a notebook's cell."""

import base64
import hashlib
import shlex
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from importlib import resources

import jinja2

from urtrace.analysis.amounts import counted
from urtrace.dashboards import headlines, units
from urtrace.dashboards.figures import for_browsers
from urtrace.dashboards.index import Index
from urtrace.dashboards.report import pictures
from urtrace.dashboards.report.calls import CallLines
from urtrace.dashboards.theme import shorten
from urtrace.export.summary import WHY_EMPTY

_FILES = resources.files("urtrace.dashboards")


def _clipped(value: object) -> object:
    """Every text on a page is bounded and printable, and then Jinja escapes it."""
    return shorten(value, 600) if type(value) is str else value


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("urtrace.dashboards", "report"),
    autoescape=True,
    optimized=False,  # each is compiled once, and rendered once
    finalize=_clipped,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    "duration": units.duration,
    "size": units.size,
    "moment": units.moment,
    "counted": counted,
    "number": "{:,}".format,
    "share": lambda part, whole: f"{part / max(1, whole):.1%}",
    "words": shlex.join,
}


def report(index: Index, version: str) -> bytes:
    library, script = for_browsers.library().read_bytes(), _text("report/report.js")
    with ThreadPoolExecutor(1) as pool:  # zlib lets the rest go on meanwhile
        packed_library = pool.submit(pictures.packed, library)
        views = pictures.views(index)
        figures = pictures.packed_figures(index, views)
        template = _TEMPLATES.get_template("report.html")
    began = datetime.fromtimestamp(index.origin // 10**9, UTC) if index.origin else None
    page = template.render(
        _common(index),
        version=version,
        began=began and f"{began:%Y-%m-%d %H:%M:%S} UTC",
        views=views,
        rules=pictures.by_rule(index),
        call=CallLines(index),
        style=_text("app/assets/theme.css") + _text("report/report.css"),
        script=script,
        hashes=" ".join(f"'sha256-{_digest(code)}'" for code in (library, script.encode())),
        library=packed_library.result(),
        figures=figures,
    )
    return page.encode(errors="backslashreplace")


def cell(index: Index) -> str:
    return _TEMPLATES.get_template("cell.html").render(_common(index))


def _common(index: Index) -> dict[str, object]:
    source = index.source
    return {
        "index": index,
        "command": source.command or next((p.command for p in source.processes), []),
        "tiles": list(headlines.tiles(index)),
        "gaps": headlines.gaps(index),
        "why_empty": WHY_EMPTY.splitlines(),
    }


def _text(name: str) -> str:
    return _FILES.joinpath(name).read_text(encoding="utf-8")


def _digest(script: bytes) -> str:
    return base64.b64encode(hashlib.sha256(script).digest()).decode()
