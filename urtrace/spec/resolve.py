"""Facts and an overlay make a spec."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from urtrace.spec import facts, layout, model
from urtrace.spec.model import Shape
from urtrace.spec.names import Names
from urtrace.spec.overlay import Meaning, Overlay, first_match
from urtrace.spec.shapes import Shapes


class Resolved(NamedTuple):
    spec: model.Spec
    unexplained: list[str]  # pointers and unions with no meaning: kept as addresses and bytes


def resolve(api: str, release: str, found: Sequence[facts.Fact], overlay: Overlay) -> Resolved:
    library = msgspec.convert(overlay.library | overlay.releases.get(release, {}), model.Library)
    names = Names(found, overlay)
    spec = model.Spec(api, release, library, (), overlay.status)
    shapes = Shapes(spec, names, overlay)
    shapes.enum(overlay.status)
    calls = sorted((f for f in found if isinstance(f, facts.Function)), key=lambda f: f.name)
    functions = [_function(fact.name, fact, shapes) for fact in calls]
    functions += [_function(name, fact, shapes) for name, fact in shapes.callbacks.items()]
    for constant in names.values(overlay.chain):
        if isinstance(record := names.facts.get(constant.type), facts.Record):
            spec.chain[constant.value] = shapes.record(record).name
    spec.tables.update(sorted((t.name, t.slots) for t in found if isinstance(t, facts.Table)))
    return Resolved(replace(spec, functions=tuple(functions)), shapes.unexplained)


def _function(name: str, fact: facts.Signature, shapes: Shapes) -> model.Function:
    is_call = isinstance(fact, facts.Function)
    status = "return" if is_call and fact.returns == shapes.overlay.status_type else None
    members = fact.members
    if not status and fact.returns != "void":
        members = (*members, facts.Member("return", fact.returns, "[out]"))
    parameters = []
    for member, meaning, shape in shapes.members(name, members):
        parameters.append(_parameter(member, meaning, shape, is_call))
        status = member.name if meaning.status else status
    returns = parameters.pop() if len(members) > len(fact.members) else None
    if not is_call:
        return model.Function(name, tuple(parameters), returns, role="callback")
    enqueues = first_match(shapes.overlay.enqueues, name)
    return model.Function(name, tuple(parameters), returns, status, enqueues=enqueues)


def _parameter(
    member: facts.Member, meaning: Meaning, shape: Shape, is_call: bool
) -> model.Parameter:
    direction = meaning.direction or ("in" if member.type.endswith(" const*") else "out")
    if member.name != "return" and not (is_call and layout.is_followed(shape)):
        direction = "in"
    element = shape.target if isinstance(shape, model.Pointer) else shape
    # A pattern for a function's handles also meets its other parameters.
    holds_handle = isinstance(element, model.Record) and meaning.read_as
    effect = meaning.effect if isinstance(element, model.Handle) or holds_handle else None
    if effect == "none" or (effect == "creates" and direction == "in" and shape is not element):
        effect = None
    size = meaning.size if effect == "creates" else None
    name = meaning.name or member.name
    return model.Parameter(name, shape, direction, bool(meaning.always), effect, size)
