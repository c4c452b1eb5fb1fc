"""The pytest plugin. It is loaded into every project that has urtrace installed, so it does
nothing, and imports nothing, until a test asks for a fixture."""

import sys
from collections.abc import Generator, Iterator
from types import ModuleType
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from urtrace.testing.calls import Calls

_CALLBACKS = "urtrace.mock.callbacks"


def pytest_addoption(parser: pytest.Parser) -> None:
    meaning = "attach urtrace before any test is imported, on the `mock` device or a `real` one"
    parser.getgroup("urtrace").addoption("--urtrace", choices=("mock", "real"), help=meaning)


def pytest_configure(config: pytest.Config) -> None:
    if device := config.getoption("urtrace"):
        from urtrace import mock, recording

        if device == "mock":
            mock.enable()
        recording.attach()


# The older style of wrapper is the one that every release of pytest can load.
@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call() -> Generator[None, "pytest.Result[None]", None]:  # type: ignore[name-defined]
    outcome = yield
    if callbacks := sys.modules.get(_CALLBACKS):
        try:
            callbacks.check()
        except BaseException as error:  # noqa: BLE001
            # What the test then raised is likely to follow from this.
            error.__context__ = error.__context__ or outcome.exception
            outcome.force_exception(error)


@pytest.fixture
def urtrace_faults(request: pytest.FixtureRequest) -> Iterator[ModuleType]:
    """`urtrace.mock`, on any device. The callbacks and faults that the test adds end with it."""
    from urtrace import mock, recording
    from urtrace.mock import callbacks, faults

    if "urtrace_mock" in request.fixturenames:
        mock.enable()
    recording.attach()
    earlier = [*callbacks.active, *faults.active]
    yield mock
    for active in (callbacks.active, faults.active):
        for added in [each for each in active if each not in earlier]:
            added.remove()
    callbacks.check()


@pytest.fixture
def urtrace_mock(urtrace_faults: ModuleType) -> Iterator[ModuleType]:
    """`urtrace.mock`, with the mock device switched on, and reset before and after the test."""
    urtrace_faults.reset()
    yield urtrace_faults
    urtrace_faults.reset()


@pytest.fixture
def urtrace_calls(urtrace_faults: ModuleType) -> "Iterator[Calls]":
    """The calls that the test has made so far, with assertions on order, arguments and leaks."""
    from urtrace.testing.calls import RecordedCalls

    calls = RecordedCalls()
    yield calls
    calls.close()
