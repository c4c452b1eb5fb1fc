"""Keeps out other users of the machine, and other web sites.

The token is in the page's address, and in the path of all that the page asks for. It is in no
cookie, because a browser sends a host's cookies to all its ports, whoever listens there.
"""

import hmac
import re
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug import Request, Response

MAX_REQUEST = 1 << 20
_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")  # any port, for ssh -L
_REFUSAL = "Open the whole address that `urtrace view` printed, with its token.\n"


def guarded(app: WSGIApplication, token: str, script_hashes: list[str]) -> WSGIApplication:
    """`app` serves everything under /TOKEN/."""
    policy = (
        f"default-src 'none'; script-src 'self' {' '.join(script_hashes)}; connect-src 'self'; "
        "style-src 'self' 'unsafe-inline'; img-src 'self' data:; base-uri 'none'; "
        "form-action 'none'; frame-ancestors 'none'"
    )
    headers = {
        "Content-Security-Policy": policy,
        "Referrer-Policy": "no-referrer",
        "X-Content-Type-Options": "nosniff",
        "Cross-Origin-Resource-Policy": "same-origin",
    }

    def serve(environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        request, host = Request(environ), environ.get("HTTP_HOST", "")
        given = request.path.split("/")[1] or request.args.get("token", "")
        if (
            not _HOST.fullmatch(host)
            or request.origin not in (None, f"http://{host}")
            or not hmac.compare_digest(given.encode(), token.encode())
        ):
            response = Response(_REFUSAL, 403)
        else:
            if request.path == "/":
                environ["PATH_INFO"] = f"/{token}/"
            response = Response.from_app(app, environ)
        response.headers.update(headers)
        return response(environ, start)

    return serve
