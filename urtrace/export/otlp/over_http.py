"""OTLP over HTTP, in binary protobuf."""

import gzip
import ssl
import time
from collections.abc import Iterator
from email.utils import mktime_tz, parsedate_tz
from http import HTTPStatus
from http.client import responses
from itertools import groupby
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

import urllib3
from google.protobuf.message import DecodeError
from google.rpc.status_pb2 import Status

from urtrace.endpoints import Settings
from urtrace.errors import UrtraceError
from urtrace.export.otlp.transport import (
    LONGEST_ANSWER,
    USER_AGENT,
    Outcome,
    Refused,
    Request,
    TooLarge,
    TryAgain,
    read_success,
)

_SMALL = 1 << 16  # bytes, which cost less to copy than to write on their own
_RETRYABLE = (429, 502, 503, 504)
_WRONG_ENDPOINT = (401, 403, 404, 405, 407, 415)


class HttpTransport:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._pool = settings, _pool(settings)
        self._url = settings.url._replace(netloc=settings.address).geturl()
        self._headers = {
            "user-agent": USER_AGENT,
            **urllib3.make_headers(basic_auth=_credentials(settings.url)),
            **settings.headers,
            "content-type": "application/x-protobuf",
            **({"content-encoding": "gzip"} if settings.gzip else {}),
        }

    def send(self, request: Request) -> Outcome:
        if self._settings.gzip:
            request = [gzip.compress(b"".join(request), compresslevel=1)]
        headers = self._headers | {"content-length": str(sum(map(len, request)))}
        try:
            # A redirect would take the headers and the spans to a host that the user did not name.
            with self._pool.urlopen(
                "POST", self._url, body=_writes(request), headers=headers, redirect=False,
                retries=False, preload_content=False,
            ) as response:  # fmt: skip
                body = response.read(LONGEST_ANSWER + 1)
        except (urllib3.exceptions.DecodeError, ValueError) as error:
            return Refused(_cause(error), for_good=True)
        except urllib3.exceptions.HTTPError as error:
            return TryAgain(_cause(error), answered=False)
        code = response.status
        if HTTPStatus.OK <= code < HTTPStatus.MULTIPLE_CHOICES:
            return read_success(body)
        reason = f"HTTP {code} {responses.get(code, '')}".strip() + _explanation(body)
        if code in _RETRYABLE:
            return TryAgain(reason, _seconds_from_now(response.headers.get("retry-after", "")))
        if code == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
            return TooLarge(reason)
        if code < HTTPStatus.BAD_REQUEST:
            return Refused(f"{reason}; redirects are not followed", for_good=True)
        return Refused(reason, for_good=code in _WRONG_ENDPOINT, unserved=code == 404)

    def close(self) -> None:
        self._pool.clear()


def _pool(settings: Settings) -> urllib3.PoolManager:
    options: dict[str, Any] = {"timeout": settings.timeout}
    if settings.url.scheme == "https":
        options["ssl_context"] = _tls(settings)
    proxies = {} if proxy_bypass(settings.address) else getproxies()
    if not (proxy := proxies.get(settings.url.scheme) or proxies.get("all")):
        return urllib3.PoolManager(**options)
    try:
        url = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
        headers = urllib3.make_headers(proxy_basic_auth=_credentials(url))
        return urllib3.ProxyManager(url.geturl(), proxy_headers=headers, **options)
    except ValueError:
        raise UrtraceError("a proxy variable must be an http or https URL") from None


def _credentials(url: SplitResult) -> str | None:
    return unquote(f"{url.username}:{url.password or ''}", "latin-1") if url.username else None


def _tls(settings: Settings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.authority)
        if settings.client_certificate:
            context.load_cert_chain(settings.client_certificate, settings.client_key)
    except OSError as error:
        raise UrtraceError(f"cannot load the OTLP certificate or key: {error}") from error
    return context


def _writes(request: Request) -> Iterator[Any]:
    for is_small, run in groupby(request, lambda piece: len(piece) < _SMALL):
        pieces = list(run)
        yield from [b"".join(pieces)] if is_small else pieces


def _cause(error: BaseException) -> str:
    """urllib3's own words are of pools and connection objects."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return str(error) or type(error).__name__


def _explanation(body: bytes) -> str:
    try:
        message = Status.FromString(body).message
    except DecodeError:
        message = body.decode(errors="replace")
    return f": {message.strip()}" if message.strip() else ""


def _seconds_from_now(retry_after: str) -> float:
    if retry_after.isdecimal():
        return float(retry_after)
    try:
        date = parsedate_tz(retry_after)
        return mktime_tz(date) - time.time() if date else 0.0
    except (ValueError, OverflowError):
        return 0.0
