"""OTLP over HTTP, in binary protobuf."""

import gzip
import ssl
import time
from email.utils import mktime_tz, parsedate_tz

import httpx
from google.protobuf.message import DecodeError
from google.rpc.status_pb2 import Status

from urtrace.endpoints import Settings
from urtrace.errors import UrtraceError
from urtrace.export.otlp.transport import Outcome, Refused, TooLarge, TryAgain, read_success

_PIECE = 1 << 18  # httpx copies all that is left of a piece after each partial write
_RETRYABLE = (429, 502, 503, 504)
_WRONG_ENDPOINT = (401, 403, 404, 405, 407, 415)


class HttpTransport:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        headers = {"user-agent": "urtrace", **settings.headers}
        headers["content-type"] = "application/x-protobuf"
        if settings.gzip:
            headers["content-encoding"] = "gzip"
        # A redirect would take the headers and the spans to a host that the user did not name.
        self._client = httpx.Client(
            headers=headers, timeout=settings.timeout, verify=_tls(settings), follow_redirects=False
        )

    def send(self, request: bytes) -> Outcome:
        body = gzip.compress(request, compresslevel=1) if self._settings.gzip else request
        try:
            response = self._client.post(
                self._settings.url.geturl(),
                content=(body[at : at + _PIECE] for at in range(0, len(body), _PIECE)),
                headers={"content-length": str(len(body))},
            )
        except httpx.TransportError as error:
            return TryAgain(str(error) or type(error).__name__, answered=False)
        except (httpx.DecodingError, httpx.InvalidURL, UnicodeError) as error:
            return Refused(str(error), for_good=True)
        if response.is_success:
            return read_success(response.content)
        code = response.status_code
        reason = f"HTTP {code} {httpx.codes.get_reason_phrase(code)}{_explanation(response)}"
        if code in _RETRYABLE:
            return TryAgain(reason, _seconds_from_now(response.headers.get("retry-after", "")))
        if code == httpx.codes.REQUEST_ENTITY_TOO_LARGE:
            return TooLarge(reason)
        if response.is_redirect:
            return Refused(f"{reason}; redirects are not followed", for_good=True)
        return Refused(reason, for_good=code in _WRONG_ENDPOINT, unserved=code == 404)

    def close(self) -> None:
        self._client.close()


def _tls(settings: Settings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.authority)
        if settings.client_certificate:
            context.load_cert_chain(settings.client_certificate, settings.client_key)
    except OSError as error:
        raise UrtraceError(f"cannot load the OTLP certificate or key: {error}") from error
    return context


def _explanation(response: httpx.Response) -> str:
    try:
        message = Status.FromString(response.content).message
    except DecodeError:
        message = response.text
    return f": {message.strip()}" if message.strip() else ""


def _seconds_from_now(retry_after: str) -> float:
    if retry_after.isdecimal():
        return float(retry_after)
    try:
        date = parsedate_tz(retry_after)
        return mktime_tz(date) - time.time() if date else 0.0
    except (ValueError, OverflowError):
        return 0.0
