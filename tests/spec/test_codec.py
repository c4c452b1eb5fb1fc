"""A spec from a trace is either safe to walk or refused."""

import zlib

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.spec.specs import releases, spec_of
from urtrace.errors import UrtraceError
from urtrace.spec import APIS, catalog, codec, layout
from urtrace.spec import model as m

WORD = m.Int(8)


def taking(*shapes, **parts):
    function = m.Function("f", tuple(m.Parameter(f"p{i}", s) for i, s in enumerate(shapes)))
    return replace(catalog.MARKS, functions=(function,), **parts)


def holding(size, *fields):
    record = m.RecordType(size, tuple(m.Field(f"f{i}", *f) for i, f in enumerate(fields)))
    return taking(records={"r": record})


def nested(depth):
    return m.Pointer(nested(depth - 1)) if depth else WORD


def after_a_sound_use(sibling, shape):
    """Only the first function has the sibling that the shape names."""
    [sound], alone = taking(sibling, shape).functions, m.Function("g", (m.Parameter("q", shape),))
    return replace(catalog.MARKS, functions=(sound, alone))


FAULTS = [
    ("no integer", after_a_sound_use(WORD, m.Pointer(m.Pointer(WORD, ("p0",))))),
    ("no selector", after_a_sound_use(WORD, m.Choice("p0", 8, ()))),
    ("no string", after_a_sound_use(m.Pointer(m.Char()), m.EntryPoint("p0"))),
    ("bad size", taking(m.Int(3))),
    ("bad size", taking(m.Float(2))),
    ("bad size", taking(m.Array(m.Array(WORD, 1 << 12), 1 << 12))),
    ("bad size", taking(m.Array(WORD, -1))),
    ("bad size", taking(enums={"e": m.EnumType(0, {})})),
    ("bad size", holding(0)),
    ("bad value", taking(enums={"e": m.EnumType(1, {"big": 256})})),
    ("bad value", taking(WORD, m.Choice("p0", 8, (m.Case((1 << 63,), m.Pointer(WORD)),)))),
    ("bad value", taking(chain={-1: "r"})),
    ("no status", replace(catalog.MARKS, functions=(m.Function("f", (), status="p"),))),
    (
        "bad return",
        replace(catalog.MARKS, functions=(m.Function("f", (), m.Parameter("r", WORD)),)),
    ),
    ("bad limit", taking(m.Pointer(WORD, (-1,)))),
    ("bad stride", taking(m.Pointer(WORD, stride=-1))),
    ("no end", taking(m.Pointer(WORD, ()))),
    ("no enum", taking(m.Enum("e"))),
    ("no enum", taking(status="e")),
    ("no handle", taking(m.Handle("h"))),
    ("no handle", taking(m.Byte(("h",)))),
    ("no record", taking(m.Pointer(m.Record("r")))),
    ("no record", taking(chain={0: "r"})),
    ("no callback", taking(m.Callback("f"))),
    ("no property list", taking(m.Pointer(WORD, properties="p"))),
    ("no string", taking(m.EntryPoint("p1"), WORD)),
    ("no integer", taking(m.Pointer(WORD, ("count",)))),
    ("no integer", taking(m.Pointer(WORD, ("p1",)), m.Float(8))),
    ("no selector", taking(m.Choice("p0", 8, ()))),
    ("no pointer", taking(WORD, m.Choice("p0", 8, (m.Case((0,), WORD),)))),
    ("too large", holding(16, (0, WORD), (8, m.Choice("f0", 4, (m.Case((0,), WORD),))))),
    ("outside", holding(8, (4, WORD))),
    ("overlap", holding(16, (0, WORD), (4, WORD))),
    ("overlap", holding(16, (-8, WORD))),
    ("too deep", holding(8, (0, m.Record("r")))),
    ("too deep", holding(8, (0, m.Array(m.Record("r"), 1)))),
    ("too deep", taking(nested(40))),
    ("too long", taking(*[WORD] * 65)),
    ("too long", taking(m.Array(WORD, 1 << 12), m.Array(WORD, 1 << 12))),
    ("repeats", replace(catalog.MARKS, functions=catalog.MARKS.functions * 2)),
]


@pytest.mark.parametrize("api", APIS)
def test_built_in_specs_come_back_unchanged(api):
    for spec in (catalog.MARKS, *(resolved.spec for resolved in releases(api))):
        assert codec.decode(codec.encode(spec)) == spec


def test_a_record_may_point_to_itself():
    spec = holding(8, (0, m.Pointer(m.Record("r"))))
    assert codec.decode(codec.encode(spec)) == spec


@pytest.mark.parametrize(("fault", "spec"), FAULTS)
def test_faults_are_named(fault, spec):
    with pytest.raises(UrtraceError, match=fault):
        codec.decode(codec.encode(spec))


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"not zlib",
        codec.encode(catalog.MARKS)[:-4],
        zlib.compress(b" " * codec.MAX_BYTES + msgspec.json.encode(catalog.MARKS)),
        zlib.compress(
            b'{"functions":[{"parameters":[{"shape":' + b'{"is":"pointer","target":' * 9999
        ),
        zlib.compress(b'{"api":"\xff"}'),
    ],
    ids=["empty", "not zlib", "cut", "too large", "too deep", "not text"],
)
def test_other_bytes_are_refused(data):
    with pytest.raises(UrtraceError, match="damaged API spec"):
        codec.decode(data)


def leaves(tree):
    for key, value in tree.items() if isinstance(tree, dict) else enumerate(tree):
        yield from leaves(value) if isinstance(value, dict | list) else [(tree, key)]


@pytest.fixture(scope="module")
def small():
    spec = spec_of("ur")
    kept = ("urEnqueueKernelLaunchWithArgsExp", "urMemGetInfo", "urEventSetCallback")
    functions = tuple(f for f in spec.functions if f.name in kept or f.role == "callback")
    enums = {name: replace(enum, values={}) for name, enum in spec.enums.items()}
    return msgspec.json.encode(replace(spec, functions=functions, enums=enums, tables={}))


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(data=st.data())
def test_a_changed_spec_is_refused_or_can_be_laid_out(small, data):
    tree = msgspec.json.decode(small)
    places = list(leaves(tree))
    (parent, key), (other, other_key) = (
        places[data.draw(st.integers(0, len(places) - 1))] for _ in range(2)
    )
    parent[key] = data.draw(st.sampled_from([other[other_key], -1, 0, 3, 2**40, "", None]))
    try:
        spec = codec.decode(zlib.compress(msgspec.json.encode(tree), 1))
    except UrtraceError:
        return
    for function in spec.functions:
        assert 0 <= layout.inputs(function, spec).size < 48 << 10
    for record in spec.records.values():
        assert sum(layout.size_of(field.shape, spec) for field in record.fields) <= record.size
