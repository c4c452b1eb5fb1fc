"""One run of the program, with a time limit, that leaves nothing running."""

import contextlib
import os
import selectors
import signal
import subprocess
import threading
import time
from collections.abc import Sequence
from typing import NamedTuple

from urtrace.record import activation, directory
from urtrace.record.program import find
from urtrace.record.settings import Settings

_OUTPUT_KEPT = 4 << 20
_TICK = 0.05


class Ending(NamedTuple):
    status: int | None  # -N for signal N; None if it was killed at the limit
    stdout: bytes
    stderr: bytes
    seconds: float


def run(command: Sequence[str], settings: Settings, limit: float, stop: threading.Event) -> Ending:
    environment = activation.activated(settings, activation.original_environment())
    path = find(command[0], environment)
    directory.create(settings.output, command, None, paused=False)
    started = time.monotonic()
    with subprocess.Popen(
        command,
        executable=path,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as program:
        try:
            outputs = _collect(program, started + limit, stop)
            status = program.poll()
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(program.pid, signal.SIGKILL)
    return Ending(status, bytes(outputs[0]), bytes(outputs[1]), time.monotonic() - started)


def _collect(
    program: "subprocess.Popen[bytes]", deadline: float, stop: threading.Event
) -> tuple[bytearray, bytearray]:
    """Until the program ends, which a child that keeps its pipes open does not put off."""
    outputs = bytearray(), bytearray()
    with selectors.DefaultSelector() as selector:
        for pipe, kept in zip((program.stdout, program.stderr), outputs, strict=True):
            assert pipe
            selector.register(pipe, selectors.EVENT_READ, kept)
        while time.monotonic() < deadline and not stop.is_set():
            has_ended = program.poll() is not None
            if not selector.get_map() and not has_ended:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    program.wait(_TICK)
                continue
            ready = selector.select(0 if has_ended else _TICK)
            for key, _ in ready:
                if data := os.read(key.fd, 1 << 16):
                    key.data.extend(data[: _OUTPUT_KEPT - len(key.data)])
                else:
                    selector.unregister(key.fileobj)
            if has_ended and not ready:
                break
    return outputs
