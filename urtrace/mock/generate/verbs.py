"""The steps of a function that are verbs of the model, with operands from the overlay."""

import re
from collections.abc import Iterator

from urtrace.mock.generate.behaviour import Operands
from urtrace.mock.generate.context import Context, handle_in
from urtrace.mock.naming import short_names
from urtrace.spec import model
from urtrace.spec.layout import size_of

# In the order in which they run. The first ones come before the call's new object is made.
FIRST = ("on_device", "on_address", "list")
THEN = (
    "gather", "set_up_queue", "set_up_event", "allocate", "load", "name_kernel", "duplicate",
    "push_shape", "pop_shape", "work", "capture", "clear_list", "complete", "set_latch",
    "await", "elapsed", "notify",
    "name_status", "entry_point",
)  # fmt: skip

_ACTIONS = {"marker": "MARK", "barrier": "MARK"} | {
    word: word.upper() for word in ("kernel", "copy", "fill", "map", "unmap")
}


def steps(context: Context, verbs: tuple[str, ...]) -> Iterator[str]:
    implied = {"work": _work(context), "list": _list(context)}
    for verb in verbs:
        if context.verbs.get(verb) is not False and (implied.get(verb) or verb in context.verbs):
            given = context.behaviour.operands.get(verb, {}) | implied.get(verb, {})
            request = operands(context, verb, given | context.verbs.get(verb, {}))
            if verb != "on_device" or "ordinal" in request:
                yield f"{verb}(&c, {request})"


def operands(context: Context, verb: str, given: Operands) -> str:
    codes: dict[str, str | None] = {}
    for member, text in given.items():
        if member in ("to", "from"):
            codes |= _place(context, member, context.behaviour.places[text])
        elif member == "callback":
            codes |= _callback(context, text)
        elif member == "ordinal":
            codes[member] = _of_shape(context, text, model.Int)
        else:
            codes[member] = context.scope.evaluate(text)
    members = [f"OPERAND({verb}, {member}, {code})" for member, code in codes.items() if code]
    return f"&(struct {verb}){{{', '.join(members) or 0}}}"


def keeps(context: Context) -> Iterator[str]:
    for name, text in context.verbs.get("keeps", {}).items():
        key, term = context.tables.property(name), context.scope.term(text.removeprefix("list:"))
        if text.startswith("'"):
            yield f'keep_symbol(&c, {key}, "{text[1:-1]}")'
        elif text.startswith("bytes:"):
            start, length = map(context.scope.evaluate, text.removeprefix("bytes:").split())
            yield f"keep_bytes(&c, {key}, (void *){start}, {length})"
        elif term and text.startswith("list:"):
            yield f"keep_bytes(&c, {key}, (void *){term.value}, list_size({term.value}))"
        elif term and isinstance(term.shape, model.Pointer) and "{" not in text:
            if isinstance(term.shape.target, model.Char):
                yield f"keep_text(&c, {key}, (char *){term.value})"
            else:
                size = size_of(term.shape.target, context.spec)
                yield f"keep_bytes(&c, {key}, (void *){term.value}, {size})"
        elif code := context.scope.evaluate(text):
            yield f"keep_number(&c, {key}, {code})"


def _of_shape(context: Context, alternatives: str, wanted: type) -> str | None:
    """One name may be an object in one function, and an address or an output in another."""
    terms = {text: context.scope.term(text) for text in alternatives.split()}
    fitting = (text for text, term in terms.items() if not term or isinstance(term.shape, wanted))
    return context.scope.evaluate(" ".join(fitting))


def _place(context: Context, side: str, place: Operands) -> dict[str, str | None]:
    shapes = {"object": model.Handle, "address": model.Address}
    return {
        f"{side}.{member}": _of_shape(context, alternatives, shapes.get(member, object))
        for member, alternatives in place.items()
    }


def _callback(context: Context, alternatives: str) -> dict[str, str | None]:
    term = context.scope.term(alternatives)
    if not term or not isinstance(term.shape, model.Callback):
        return {}
    letters = {model.Handle: "h", model.Enum: "s", model.Int: "n", model.Pointer: "l"}
    signature = context.release.callbacks[term.shape.signature]
    takes = "".join(letters.get(type(p.shape), "d") for p in signature.parameters)
    return {
        "callback.function": term.value,
        "callback.data": context.scope.user_data(alternatives),
        "callback.takes": f'"{takes}"',
    }


def _work(context: Context) -> Operands:
    function = context.function
    if not function.enqueues:
        return {"action": "$OTHER"} if "work" in context.verbs else {}
    found = {"has_queue": "1", "action": f"${_ACTIONS.get(function.enqueues, 'OTHER')}"}
    if function.enqueues in ("copy", "fill") and "to" not in context.verbs.get("work", {}):
        found["action"] = "$OTHER"  # of memory that the mock does not have, such as a pipe
    if function.enqueues == "barrier":
        found["is_barrier"] = "1"
    for parameter in function.parameters:
        if parameter.direction == "inout" and parameter.effect == "creates":
            found["end_event"] = f"{parameter.name}[0]"  # an event to be used again
    if types := context.spec.enums.get(context.behaviour.command_types):
        wanted = re.sub(r"^..enqueue|(khr|exp|intel)$", "", function.name.lower())
        for name, short in short_names(types).items():
            if short.replace("_", "").removeprefix("enqueue") == wanted:
                found["command_type"] = name
    return found


def _list(context: Context) -> Operands:
    """An array for handles, its capacity, and an output for how many there are."""
    for parameter in context.function.parameters:
        shape, handle = parameter.shape, handle_in(parameter.shape)
        if parameter.direction != "out" or not handle or not isinstance(shape, model.Pointer):
            continue
        capacity, count = shape.limits[0], shape.limits[-1]
        if isinstance(count, str) and isinstance(counter := context.shape(count), model.Pointer):
            return {
                "kind": f"${context.kind(handle)}",
                "creates": str(int(parameter.effect == "creates")),
                "handles": parameter.name,
                "capacity": f"{count}[0]" if capacity == count else str(capacity),
                "count": count,
                "count_size": str(size_of(counter.target, context.spec)),
            }
    return {}
