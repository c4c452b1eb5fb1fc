"""Every pointer has a meaning, and the meanings are consistent."""

import re

import pytest

from tests.spec.specs import calls, parameters, releases, spec_of
from urtrace.spec import APIS, facts, model, overlay
from urtrace.spec.resolve import resolve

each_api = pytest.mark.parametrize("api", APIS)


def all_parameters(api):
    for spec, _ in releases(api):
        for function in spec.functions:
            for parameter in parameters(function).values():
                yield spec, function, parameter


def handle_type(shape):
    element = shape.target if isinstance(shape, model.Pointer) else shape
    return element.type if isinstance(element, model.Handle) else None


@each_api
def test_no_pointer_lacks_a_meaning(api):
    assert [place for resolved in releases(api) for place in resolved.unexplained] == []


@each_api
def test_a_new_pointer_is_found_out(api):
    *_, (release, found) = facts.load(api).items()
    record = next(f.name for f in found if isinstance(f, facts.Record) and not f.union)
    types = ("void*", "void const*", "void**", "size_t*", "size_t const*", f"{record} const*")
    members = tuple(facts.Member(f"novel{i}", c_type) for i, c_type in enumerate(types))
    added = facts.Function("novelty", "void", members)
    resolved = resolve(api, release, [*found, added], overlay.load(api))
    assert resolved.unexplained == [f"novelty.{member.name}" for member in members]


@each_api
def test_every_pattern_of_a_rule_is_in_use(api):
    places = {
        f"{fact.name}.{name}"
        for found in facts.load(api).values()
        for fact in found
        if isinstance(fact, facts.Signature | facts.Record)
        for name in (*(member.name for member in fact.members), "return")
    }
    rules = overlay.load(api)
    copies = (*rules.types, "hipStreamBatchMemOpParams")  # they take their fields from another
    patterns = {pattern for rule in rules.rules for pattern in overlay.split(rule.on)}
    unused = [p for p in patterns if not any(overlay.matches(p, place) for place in places)]
    assert [p for p in unused if not p.startswith(copies)] == []


@each_api
def test_an_input_is_never_limited_by_an_output(api):
    for _, function, parameter in all_parameters(api):
        if parameter.direction != "out" and isinstance(parameter.shape, model.Pointer):
            siblings = parameters(function)
            named = [siblings[limit] for limit in parameter.shape.limits if isinstance(limit, str)]
            assert all(limit.direction != "out" for limit in named), function.name


@each_api
def test_a_call_changes_the_life_of_one_object_and_perhaps_makes_an_event(api):
    for spec, _ in releases(api):
        for function in spec.functions:
            changed = [handle_type(p.shape) for p in parameters(function).values() if p.effect]
            kinds = [spec.handles[t].kind for t in changed if t]
            assert len(set(kinds) - {"event", "command", "build_log"}) <= 1, function.name
            assert len(set(kinds)) == len(kinds), function.name


@each_api
def test_what_is_given_up_can_be_made(api):
    for spec, _ in releases(api):
        effects = {
            (handle_type(p.shape), p.effect) for f in spec.functions for p in parameters(f).values()
        }
        ended = {t for t, effect in effects if effect in ("releases", "destroys")}
        made = {t for t, effect in effects if effect in ("creates", "retains")}
        assert ended - made == set()


@each_api
def test_a_function_named_for_an_effect_has_it(api):
    expected = {
        r"(Create|Malloc|Clone$)": {"creates"},
        r"Retain": {"retains"},
        r"(Release|Destroy|Free|Unload$)": {"releases", "destroys"},
    }
    # These act on no handle, on one that exists already, or on one that ends with its owner.
    exempt = (
        "clEnqueueRelease* clSetProgramReleaseCallback ur{Platform,Device}CreateWithNativeHandle "
        "urUSMReleaseExp urBindlessImagesFreeMappedLinearMemoryExp hipCreateChannelDesc "
        "hipDevicePrimaryCtx* hip*UserObject* hipGraph{DestroyNode,NodeFindInClone} "
        "hip*Graph*MemFreeNode* *.pfn_*"
    )
    for spec, _ in releases(api):
        for name, function in calls(spec).items():
            effects = {p.effect for p in parameters(function).values()}
            for word, wanted in expected.items():
                if re.search(word, name) and not overlay.matches(exempt, name):
                    assert effects & wanted, name


def test_kinds_pair_across_apis():
    kinds = {api: {h.kind for h in spec_of(api).handles.values()} for api in APIS}
    everywhere = {"context", "queue", "event", "program", "kernel", "allocation", "semaphore"}
    assert everywhere <= kinds["hip"]
    beneath_ur = {"platform", "device", "buffer", "sampler", "command_buffer", "command"}
    assert everywhere | beneath_ur <= kinds["ur"] & kinds["opencl"]


def test_the_old_hip_symbols_take_the_old_struct():
    spec = spec_of("hip")
    sizes = {
        name: spec.records[parameters(calls(spec)[name])["prop"].shape.target.name].size
        for name in ("hipGetDeviceProperties", "hipChooseDevice", "hipGetDevicePropertiesR0600")
    }
    old = spec_of("hip", "5.2").records["hipDeviceProp_t"].size
    assert sizes["hipGetDeviceProperties"] == sizes["hipChooseDevice"] == old
    assert sizes["hipGetDevicePropertiesR0600"] > old


def test_the_header_outranks_a_pattern_for_single_values():
    found = facts.load("ur")["2026.2"]
    members = (
        facts.Member("count", "uint32_t", "[in]"),
        facts.Member("pProperties", "ur_queue_properties_t const*", "[in][range(0,count)]"),
    )
    added = facts.Function("urNovelty", "ur_result_t", members)
    spec, _ = resolve("ur", "", [*found, added], overlay.load("ur"))
    assert parameters(calls(spec)["urNovelty"])["pProperties"].shape.limits == ("count",)
