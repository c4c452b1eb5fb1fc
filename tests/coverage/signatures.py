"""A typed callee and caller for each function of a release.

The types come from the header's facts, not from the spec, so the C compiler alone decides where
each value is passed.
"""

import re
import subprocess
from functools import cache
from pathlib import Path

from tests.support import compile_c
from urtrace.spec import facts

HERE = Path(__file__).parent
INCLUDE = f'#include "{HERE / "proof.h"}"'
PLAIN = {"void": "void", "char": "char", "f32": "float", "f64": "double", "b8": "_Bool"}

_facts = cache(facts.load)


class Types:
    def __init__(self, found):
        self.facts = {fact.name: fact for fact in found}
        self.structs = {}

    def of(self, c_type):
        c_type = c_type.removesuffix(" const")
        if c_type.endswith("*"):
            return "void *"
        if array := re.fullmatch(r"(.*)\[(\d+)\]", c_type):
            return f"__typeof__({self.of(array[1])}[{array[2]}])"
        if number := re.fullmatch(r"([iu])(\d+)", c_type):
            return f"{'u' * (number[1] == 'u')}int{number[2]}_t"
        if c_type in PLAIN:
            return PLAIN[c_type]
        fact = self.facts[c_type]
        if not isinstance(fact, facts.Record):
            return self.of(fact.type)
        name = f"{'union' if fact.union else 'struct'} {fact.name.replace('.', '_')}"
        members = "".join(f"{self.of(member.type)} {member.name};" for member in fact.members)
        self.structs[name] = (
            f'{name} {{{members}}}; _Static_assert(sizeof({name}) == {fact.size}, "");'
        )
        return name

    def signature(self, name):
        fact = self.facts.get(f"{name}()") or self.facts[name]
        return self.of(fact.returns), tuple(self.of(member.type) for member in fact.members)


def _prototype(name, returns, parameters):
    listed = ", ".join(f"{c_type} a{i}" for i, c_type in enumerate(parameters))
    return f"{returns} {name}({listed or 'void'})"


def _callee(number, name, returns, parameters):
    received = "".join(f"VALUE(a{i})," for i in range(len(parameters)))
    served = f"serve({number}, {len(parameters)}, (struct value[]){{{received}}})"
    body = served if returns == "void" else f"return *({returns} *){served}"
    return f"{_prototype(name, returns, parameters)} {{ {body}; }}"


def _caller(name, returns, parameters):
    arguments = ", ".join(f"*({c_type} *)&in[{i}]" for i, c_type in enumerate(parameters))
    call = f"(({_prototype('(*)', returns, parameters)})target)({arguments})"
    body = call if returns == "void" else f"{returns} r = {call}; report(&r, sizeof r)"
    return f"static void {name}(void *target, const slot *in) {{ {body}; }}"


def _file_name(spec):
    name = spec.library.runtime_names[-1]
    return name if ".so" in name else f"{name}.so"


def build(spec, compiler):
    """The program, and the address there of each callback."""
    types = Types(_facts(spec.api)[spec.release])
    library, program, callers, table, callbacks = [], [], {}, [], {}
    for number, function in enumerate(spec.functions):
        signature, name = types.signature(function.name), function.name
        if function.role == "callback":
            name = callbacks[function.name] = f"callback{number}"
            program.append(_callee(number, name, *signature))
        else:
            library.append(_callee(number, name, *signature))
            program.append(f"{_prototype(name, *signature)};")
        table.append(f"{{{callers.setdefault(signature, f'call{len(callers)}')}, {name}}},")
    program += [_caller(name, *signature) for signature, name in callers.items()]
    head = [INCLUDE, *types.structs.values()]
    flags = "-O0", "-g0"
    marker = f'__asm__(".ident \\"{spec.library.marker}\\"");'
    shared = compile_c(
        "\n".join([*head, marker, *library]),
        *(*flags, "-shared", "-fPIC"),
        compiler=compiler,
        name=_file_name(spec),
    )
    source = [*head, *program, "const struct function functions[] = {", *table, "};"]
    built = compile_c(
        "\n".join(source), HERE / "proof.c", shared, *flags, "-no-pie", compiler=compiler
    )
    listing = subprocess.check_output(["nm", "--defined-only", built], text=True)
    addresses = {name: int(at, 16) for at, _, name in map(str.split, listing.splitlines())}
    return built, {name: addresses[symbol] for name, symbol in callbacks.items()}
