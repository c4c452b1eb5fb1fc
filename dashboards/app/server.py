"""Serves the viewer on the loopback interface until it is interrupted."""

import contextlib
import html
import logging
import os
import secrets
import signal
import socket
import sys
import tempfile
import threading
import webbrowser
from pathlib import Path

from urtrace.dashboards.app.session import Session
from urtrace.errors import UrtraceError

LOOPBACK = "127.0.0.1"


def serve(paths: list[Path], port: int, *, browser: bool, follow: bool) -> None:
    session, token = Session(paths), secrets.token_urlsafe(24)
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise UrtraceError(
            f"cannot listen on port {port}: {os.strerror(error.errno or 0)}"
        ) from None
    port = listener.getsockname()[1]
    url = f"http://{LOOPBACK}:{port}/?token={token}"
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as stack:
        print(url, flush=True)
        print("The viewer is at that address. Ctrl-C stops it.", file=sys.stderr)
        if browser and any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))):
            _open(url, stack)
        # A request takes the interpreter's lock anew after each of its many array operations.
        sys.setswitchinterval(0.0002)
        session.start(follow)  # the trace is read, and the browser starts, while Dash is imported

        from werkzeug.serving import make_server

        from urtrace.dashboards.app.shell import application

        logging.getLogger("werkzeug").setLevel(logging.CRITICAL)  # its lines hold the token
        app = application(session, token)
        make_server(LOOPBACK, port, app, threaded=True, fd=listener.fileno()).serve_forever()


def _open(url: str, stack: contextlib.ExitStack) -> None:
    """Through a private file, because other users can read a browser's command line."""
    page = stack.enter_context(tempfile.NamedTemporaryFile("w", prefix="urtrace-", suffix=".html"))  # noqa: SIM115
    page.write(f'<!DOCTYPE html><meta http-equiv="refresh" content="0;url={html.escape(url)}">')
    page.flush()
    threading.Thread(target=webbrowser.open, args=[Path(page.name).as_uri()], daemon=True).start()
