"""The steps that write a function's outputs: each is a property of its subject, by its name."""

from collections.abc import Iterator

from urtrace.mock.generate.context import Context, handle_in
from urtrace.spec import model
from urtrace.spec.layout import WORD, size_of


def steps(context: Context) -> Iterator[str]:
    """For those that no verb has taken."""
    for name, parameter in context.parameters.items():
        shape = context.shape(name)
        selector = context.scope.term(context.verbs.get("selects", {}).get(name, ""))
        if isinstance(shape, model.Choice):
            yield from _choice(context, parameter, shape)
        elif selector and isinstance(selector.shape, model.Enum):
            yield _selected(context, parameter, selector.value, selector.shape)
        elif _is_left(context, parameter) and isinstance(shape, model.Pointer):
            yield from _output(context, parameter, shape)
    for path, text in context.verbs.get("sets", {}).items():
        if term := context.scope.term(path if "." in path else f"{path}[0]"):
            size = size_of(term.shape, context.spec)
            yield f"put((void *){term.address}, {size}, {context.scope.evaluate(text)})"


def _is_left(context: Context, parameter: model.Parameter) -> bool:
    name = parameter.name
    is_taken = name in context.scope.used or name == context.function.status
    is_taken |= name in context.verbs.get("sets", {})
    return parameter.direction == "out" and parameter.effect != "creates" and not is_taken


def _choice(context: Context, parameter: model.Parameter, choice: model.Choice) -> Iterator[str]:
    selector = context.shape(choice.selector)
    assert isinstance(selector, model.Enum)
    layouts: dict[int, str] = {}
    for case in choice.cases:
        assert isinstance(case.shape, model.Pointer)
        is_list = not isinstance(case.shape.limits[0], int)
        target = model.Address() if case.shape.gathered else case.shape.target
        layout = context.tables.layout(target, context.spec, is_list)
        layouts |= dict.fromkeys(case.when, layout)
    enum = context.spec.enums[selector.name]
    queries = context.tables.queries(context.subject_kind(), enum, layouts)
    query = f"query_select({queries}, {context.value(choice.selector)})"
    where = f"(void *){context.value(parameter.name)}"
    limits = choice.default.limits if isinstance(choice.default, model.Pointer) else ()
    capacity, size = _capacity_and_count(context, limits)
    if parameter.direction == "in":
        if not capacity:
            yield f"keep_setting(&c, {query}, {where})"
    elif size:
        yield f"answer_sized(&c, {query}, {where}, {capacity or -1}, (void *){size})"
    else:
        yield f"answer(&c, {query}, {where}, 0)"


def _capacity_and_count(context: Context, limits: tuple[int | str, ...]) -> tuple[str, str]:
    capacity = count = ""
    for limit in limits:
        if isinstance(limit, str) and isinstance(context.shape(limit), model.Pointer):
            count = context.value(limit)
            context.scope.used.add(limit)
            if context.parameters[limit].direction == "inout":
                capacity = context.scope.evaluate(f"{limit}[0]") or ""
        elif isinstance(limit, str):
            capacity = context.value(limit)
    return capacity, count


def _selected(context: Context, parameter: model.Parameter, value: str, by: model.Enum) -> str:
    """A plain number, whose meaning another parameter picks."""
    shape, enum = parameter.shape, context.spec.enums[by.name]
    layout = context.tables.layout(getattr(shape, "target", shape), context.spec)
    layouts = dict.fromkeys(enum.values.values(), layout)
    query = (
        f"query_select({context.tables.queries(context.subject_kind(), enum, layouts)}, {value})"
    )
    term = context.scope.terms[parameter.name]
    if parameter.direction == "in":
        return f"keep_setting(&c, {query}, (void *){term.base})"
    return f"need(&c, {term.value}) && answer(&c, {query}, (void *){term.value}, 0)"


def _output(context: Context, parameter: model.Parameter, shape: model.Pointer) -> Iterator[str]:
    name, target, spec = parameter.name, shape.target, context.spec
    where, size = context.value(name), size_of(target, spec)
    given = context.verbs.get("answers", {}).get(name)

    def query(field: str, of: model.Shape, is_list: bool = False) -> str:
        layout = context.tables.layout(of, spec, is_list)
        return context.tables.query(context.subject_kind(), field, layout, given)

    if not shape.single:
        capacity, count = _capacity_and_count(context, shape.limits)
        is_one_count = bool(count) and len(shape.limits) == 1  # the room, and then the length
        is_listed = is_one_count and isinstance(target, model.Handle)
        if isinstance(target, model.Pointer) or (count and not capacity) or is_listed:
            return
        if isinstance(target, model.Record) and count and _head(context, target):
            filled = " && ".join(_record(context, name, target, where))
            yield f"(!{where} || !{capacity} || ({filled})) && put((void *){count}, 4, 1)"
            return
        if is_one_count:
            where = f"({capacity} ? {where} : 0)"  # no room is how it asks for the size
        asked = f"&c, {query(name, target, is_list=True)}, (void *){where}"
        if count and size > 1:
            yield f"answer_counted({asked}, {capacity}, (void *){count})"
        elif count:
            yield f"answer_sized({asked}, {capacity}, (void *){count})"
        else:
            total = f"{capacity or shape.limits[0]} * {1 if shape.in_bytes else size}"
            yield f"({total} == 0 || answer({asked}, {total}))"
    elif (handle := handle_in(shape)) and not given:
        kind = context.kind(handle)
        if native := context.native():
            yield f"use(&c, {kind}, {native}, false)"
        yield f"put((void *){where}, 8, handle_of(&c, existing(&c, c.subject, {kind})))"
    elif isinstance(target, model.Record) and len(spec.records[target.name].fields) > 1:
        yield from _record(context, name, target, where)
    else:
        yield f"answer(&c, {query(name, target)}, (void *){where}, {size})"


def _head(context: Context, record: model.Record) -> int:
    """The bytes of a record's type and chain, which the program sets."""
    fields = context.spec.records[record.name].fields
    return next((f.offset + WORD for f in fields if isinstance(f.shape, model.Chain)), 0)


def _record(context: Context, path: str, record: model.Record, where: str) -> Iterator[str]:
    """Each field is a property of its own."""
    spec, given, head = context.spec, context.verbs.get("answers", {}), _head(context, record)
    rest = size_of(record, spec) - head
    yield f"need(&c, {where}) && memset((void *)({where} + {head}), 0, {rest})"
    for field in spec.records[record.name].fields:
        own, at = f"{path}.{field.name}", f"({where} + {field.offset})"
        size = size_of(field.shape, spec)
        if path == "return" and field.name in context.parameters:
            yield f"put((void *){at}, {size}, {context.value(field.name)})"
        elif isinstance(field.shape, model.Record) and any(k.startswith(f"{own}.") for k in given):
            yield from _record(context, own, field.shape, at)
        elif field.offset >= head and not isinstance(field.shape, model.Choice):
            layout = context.tables.layout(field.shape, spec)
            answer = given.get(own, given.get(path))
            query = context.tables.query(context.subject_kind(), field.name, layout, answer)
            yield f"answer(&c, {query}, (void *){at}, {size})"
