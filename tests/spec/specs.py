"""The built-in specs, resolved once for all tests."""

from functools import cache

from urtrace.spec import catalog

releases = cache(catalog.releases)


def spec_of(api, release=None):
    """The newest, if no release is given."""
    specs = {resolved.spec.release: resolved.spec for resolved in releases(api)}
    return specs[release or list(specs)[-1]]


def calls(spec):
    return {function.name: function for function in spec.functions if function.role == "call"}


def parameters(function):
    return {p.name: p for p in (*function.parameters, function.returns) if p}
