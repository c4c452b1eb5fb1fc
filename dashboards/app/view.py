"""The view that an address holds."""

import contextlib
from typing import Annotated, Any, Literal

import msgspec

from urtrace.dashboards.index.search import MAX_FIRST, Paging
from urtrace.dashboards.theme import THEMES, Theme

Time = Annotated[int, msgspec.Meta(ge=-(1 << 58), le=1 << 58)]  # from the trace's origin
Text = Annotated[str, msgspec.Meta(max_length=1 << 16)]
PageName = Literal["overview", "timeline", "calls", "handles", "kernels", "transfers", "compare"]
ROWS = 50


class View(msgspec.Struct):
    page: PageName = "overview"
    theme: Literal["light", "dark"] = "light"
    trace: Literal[0, 1] = 0
    width: Annotated[int, msgspec.Meta(ge=1, le=1 << 16)] = 1200  # of the browser's window
    start: Time | None = None  # the timeline's window
    end: Time | None = None
    since: Time | None = None  # the selected interval
    until: Time | None = None
    call: Annotated[int, msgspec.Meta(ge=0, le=1 << 58)] | None = None
    lane: Annotated[int, msgspec.Meta(ge=0, le=1 << 32)] | None = None  # the first that is shown
    search: Text = ""
    thread: Text = ""
    least: Text = ""
    most: Text = ""
    handle: Text = ""
    kernel: Text = ""
    failed: bool = False
    every: bool = False  # finding
    held: bool = False
    sort: Text = ""
    descending: bool = False
    first: Annotated[int, msgspec.Meta(ge=0, le=MAX_FIRST)] = 0

    @classmethod
    def of(cls, parameters: dict[str, Any]) -> "View":
        """People edit addresses, so a value that makes no sense is left out."""
        view = cls()
        for field in msgspec.structs.fields(cls):
            with contextlib.suppress(KeyError, ValueError, msgspec.ValidationError):
                value = msgspec.convert(parameters[field.name], field.type, strict=False)
                setattr(view, field.name, value)
        return view

    @property
    def colours(self) -> Theme:
        return THEMES[self.theme]

    @property
    def paging(self) -> Paging:
        return Paging(self.sort, self.descending, self.first, ROWS)

    @property
    def interval(self) -> tuple[int, int] | None:
        if self.since is None or self.until is None:
            return None
        return min(self.since, self.until), max(self.since, self.until)
