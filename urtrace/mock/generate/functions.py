"""One function of an API, as C: a chain of steps that stops at the first failure."""

from collections.abc import Iterator

from urtrace.mock.generate import outputs, verbs
from urtrace.mock.generate.context import Context, Release, handle_in
from urtrace.spec import model
from urtrace.spec.layout import size_of
from urtrace.spec.overlay import matches

NAME = "FUNCTION"


def definition(function: model.Function, release: Release, api: str) -> str:
    """With NAME for its name, so that equal functions can be told."""
    context = Context(function, release)
    first, then = list(verbs.steps(context, verbs.FIRST)), list(verbs.steps(context, verbs.THEN))
    creating, handing_out = _creation(context)
    steps = [
        *_checks(context),
        *first,
        *creating,
        *then,
        *verbs.keeps(context),
        *outputs.steps(context),
        *handing_out,
        *_extras(context),
        *_effects(context),
    ]
    body = [
        "struct call c;",
        f"call_begin(&c, &{api});",
        "(void)(" + ("\n    && ".join(steps) or "0") + ");",
        "i32 status = call_end(&c);",
    ]
    if "last_error" in context.verbs:
        request = verbs.operands(context, "last_error", context.verbs["last_error"])
        body = [f"i32 status = last_error(thread.last_error, {request});"]
    if function.status not in (None, "return"):
        body.append(f"put((void *){context.value(function.status or '')}, 4, (u64)status);")
    result = "i32" if function.status == "return" else "void"
    if function.returns:
        result = _c_type(function.returns.shape, release.spec)
        body = [f"{result} result = {{0}};", *body, "return result;"]
    elif function.status == "return":
        body.append("return status;")
    declared = [f"{_c_type(p.shape, release.spec)} a{i}" for i, p in enumerate(function.parameters)]
    lines = "".join(f"  {line}\n" for line in body)
    return f"static {result} {NAME}({', '.join(declared) or 'void'}) {{\n{lines}}}\n"


def _c_type(shape: model.Shape, spec: model.Spec) -> str:
    size = 8 if isinstance(shape, model.Choice) else size_of(shape, spec)
    if isinstance(shape, model.Record):
        return f"struct bytes{size}"  # none that is passed by value has a floating-point member
    if isinstance(shape, model.Float):
        return {4: "float", 8: "double"}[size]
    return f"u{8 * size}"


def _inputs(context: Context) -> Iterator[tuple[model.Parameter, model.Handle, str]]:
    """Each handle or array of handles that is passed in, with the arguments that pass it on."""
    for parameter in context.function.parameters:
        shape, handle = parameter.shape, handle_in(parameter.shape)
        if handle and parameter.direction == "in" and parameter.effect != "creates":
            arguments = context.value(parameter.name)
            if isinstance(shape, model.Pointer):
                arguments = f"(void *){arguments}, {context.value(shape.limits[0])}"
            yield parameter, handle, f"{context.kind(handle)}, {arguments}"


def _checks(context: Context) -> Iterator[str]:
    wait_lists = context.behaviour.operands["work"].get("waits", "").split()
    for parameter, handle, arguments in _inputs(context):
        if matches(context.behaviour.unchecked, f"{context.function.name}.{parameter.name}"):
            continue
        if context.is_registered(handle):
            yield f"use_registered(&c, {arguments})"
        elif not isinstance(parameter.shape, model.Pointer):
            yield f"use(&c, {arguments}, {int(context.is_optional(parameter))})"
        elif not (context.function.enqueues and parameter.name in wait_lists):
            yield f"use_all(&c, {arguments})"


def _effects(context: Context) -> Iterator[str]:
    unless = context.scope.evaluate(context.verbs.get("frees_unless", "")) or "0"
    for parameter, _, arguments in _inputs(context):
        if parameter.effect:
            each = "_all" if isinstance(parameter.shape, model.Pointer) else ""
            yield f"({unless} || affect{each}(&c, {parameter.effect.upper()}, {arguments}))"


def _is_extra(context: Context, name: str) -> bool:
    return matches(context.behaviour.extra, f"{context.function.name}.{name}")


def _extras(context: Context) -> Iterator[str]:
    for name, parameter in context.parameters.items():
        if _is_extra(context, name) and (handle := handle_in(parameter.shape)):
            yield f"create_extra(&c, {context.kind(handle)}, (void *){context.value(name)})"


def _creation(context: Context) -> tuple[list[str], list[str]]:
    """The steps that make the call's new object, and those that give it to the program."""
    for name, parameter in context.parameters.items():
        shape = context.shape(name)
        is_taken = name in context.scope.used and parameter.direction != "in"
        if parameter.effect != "creates" or is_taken or _is_extra(context, name):
            continue
        if isinstance(shape, model.Pointer) and isinstance(shape.target, model.Record):
            shape = model.Pointer(context.spec.records[shape.target.name].fields[0].shape)
        handle = handle_in(shape)
        if not handle or (isinstance(shape, model.Pointer) and not shape.single):
            continue
        kind, where, native = context.kind(handle), context.value(name), context.native()
        verb = "create_owned" if matches(context.behaviour.owned, handle.type) else "create"
        make = f"create_from_native(&c, {kind}, {native})" if native else f"{verb}(&c, {kind})"
        if parameter.direction == "in":
            return [make], []
        is_optional = context.is_optional(parameter) and verb == "create_owned"
        needs = [] if is_optional else [f"need(&c, {where})"]
        return [*needs, make], [f"put((void *){where}, 8, handle_of(&c, c.created))"]
    return [], []
