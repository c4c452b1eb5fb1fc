"""Runs the clients on the mock device."""

import json
import sys
from pathlib import Path

from tests.support import run

CLIENTS = Path(__file__).parent / "clients"


def on_mock(command, trace, platforms="1", env=None, **options):
    return run(command, trace, env=(env or {}) | {"URTRACE_MOCK": platforms}, **options)


def client(name, *arguments):
    return [sys.executable, CLIENTS / name, *arguments]


def report(done):
    return json.loads(done.stdout)


def described(folder, text, name="device.toml"):
    (folder / name).write_text(text)
    return str(folder / name)
