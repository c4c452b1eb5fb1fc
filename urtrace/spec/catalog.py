"""The specs that come with urtrace."""

from urtrace.spec import APIS, facts, model, overlay
from urtrace.spec.resolve import Resolved, resolve

_NAME = model.Parameter("name", model.Pointer(model.Char(), limits=(), stride=1))
_LOG = model.Parameter("log", model.Pointer(model.Char(), limits=(), stride=1, content="log"))
_COMMAND = tuple(
    model.Parameter(name, model.Int({"lane": 4, "outcome": 1}.get(name, 8)))
    for name in ("index", "clock", "queued", "start", "end", "lane", "outcome")
)
_SPAN = tuple(
    model.Parameter(name, model.Int(1 if name == "sampled" else 8))
    for name in ("trace_high", "trace_low", "span", "sampled")
)
MARKS = model.Spec(
    api="urtrace",
    release="1",
    library=model.Library(anchor="urtrace_range_begin", prefixes=()),
    functions=(
        model.Function("urtrace_range_begin", (_NAME,)),
        model.Function("urtrace_range_end", (_NAME,)),
        model.Function("urtrace_command", _COMMAND),
        model.Function("urtrace_build_log", (_LOG,)),
        model.Function("urtrace_fault", (model.Parameter("fault", model.Int(1)),)),
        model.Function("urtrace_site", (model.Parameter("key", model.Int(8)),)),
        model.Function("urtrace_span", _SPAN),
    ),
)


def builtin() -> list[model.Spec]:
    """Every spec, each API's oldest release first."""
    return [MARKS, *(resolved.spec for api in APIS for resolved in releases(api))]


def releases(api: str) -> list[Resolved]:
    meanings = overlay.load(api)
    return [resolve(api, name, found, meanings) for name, found in facts.load(api).items()]
