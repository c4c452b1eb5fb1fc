"""Where and how to send, from the standard OTEL_EXPORTER_OTLP_* variables.

`urtrace run` checks them before it starts the program, so this stands apart from the exporter.
"""

import base64
import os
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeAlias
from urllib.parse import SplitResult, unquote, unquote_to_bytes, urlsplit

from urtrace.errors import UrtraceError

HTTP, GRPC = "http/protobuf", "grpc"
TRACES, METRICS, LOGS = SIGNALS = "traces", "metrics", "logs"
_DEFAULT_ENDPOINTS = {HTTP: "http://localhost:4318", GRPC: "http://localhost:4317"}
_DNS = "dns:///"  # how gRPC reads a host and port anyway
_HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9a-z-]+")
_HEADER_VALUE = re.compile(r"[ -~]*")
Warn: TypeAlias = Callable[[str], object]


class Settings(NamedTuple):
    signal: str
    url: SplitResult
    protocol: str
    headers: dict[str, str]
    timeout: float  # seconds, for one request
    gzip: bool
    authority: str | None
    client_certificate: str | None
    client_key: str | None

    def __repr__(self) -> str:
        return f"Settings({self.label!r})"  # with no secrets

    @property
    def address(self) -> str:
        return self.url.netloc.rpartition("@")[2]

    @property
    def label(self) -> str:
        """The endpoint, fit to print: a URL's user, password and query may be secrets."""
        return f"{self.url.scheme}://{self.address}{self.url.path}"

    def redact(self, message: str) -> str:
        """Receivers quote the credentials that they refuse, with or without the scheme's name."""
        secrets = [*self.headers.values(), self.url.query]
        if key := self.url.password or self.url.username:  # a name alone is a token
            pair = unquote_to_bytes(f"{self.url.username}:{self.url.password or ''}")
            secrets += [key, unquote(key), base64.b64encode(pair).decode()]
        secrets += [secret.rpartition(" ")[2] for secret in secrets]
        for secret in sorted(filter(None, secrets), key=len, reverse=True):
            message = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", "***", message)
        return message


def read_endpoints(
    environment: Mapping[str, str],
    endpoint: str | None = None,
    protocol: str | None = None,
    warn: Warn = lambda _: None,
) -> dict[str, Settings]:
    """Settings for each signal that is to be sent. As the specification asks, a number or a choice
    that cannot be read is passed over with a warning."""
    found: dict[str, Settings] = {}
    disabled = "OTEL_SDK_DISABLED", environment.get("OTEL_SDK_DISABLED", "").strip()
    if _parse_choice(*disabled, ("false", "true"), warn) == "true":
        return found
    for signal in SIGNALS:
        if environment.get(f"OTEL_{signal.upper()}_EXPORTER", "").strip().lower() == "none":
            continue
        name, configured = _Variables(environment, signal).get("ENDPOINT")
        url = endpoint
        if signal != TRACES and endpoint and (path := _path_of(endpoint)):
            url = endpoint.replace("/v1/traces", f"/v1/{signal}")
            if not path.endswith("/v1/traces"):  # it says nothing of where the others go
                url, configured = None, configured if signal.upper() in name else ""
        spans_go_elsewhere = endpoint or _Variables(environment, TRACES).get("ENDPOINT")[1]
        if url or configured or not spans_go_elsewhere:
            found[signal] = read_settings(environment, url, protocol, signal, warn)
    return found


def metric_interval(environment: Mapping[str, str], warn: Warn) -> float:
    name = "OTEL_METRIC_EXPORT_INTERVAL"
    return _parse_seconds(name, environment.get(name, "").strip(), warn)


def read_settings(
    environment: Mapping[str, str],
    endpoint: str | None = None,
    protocol: str | None = None,
    signal: str = TRACES,
    warn: Warn = lambda _: None,
) -> Settings:
    variables = _Variables(environment, signal)
    is_chosen = bool(protocol or variables.get("PROTOCOL")[1])
    protocol = protocol or _parse_choice(*variables.get("PROTOCOL"), (HTTP, GRPC), warn)
    name, configured = variables.get("ENDPOINT")
    text = endpoint or configured or _DEFAULT_ENDPOINTS[protocol]
    if protocol == GRPC and "://" not in (text := text.removeprefix(_DNS)):
        insecure = _parse_choice(*variables.get("INSECURE"), ("false", "true"), warn) == "true"
        text = f"http://{text}" if insecure else f"https://{text}"
    url = _parse_url(text, "the endpoint" if endpoint else name)
    if not is_chosen and url.port == urlsplit(_DEFAULT_ENDPOINTS[GRPC]).port:
        warn(f"port {url.port} is usually gRPC's: if so, set OTEL_EXPORTER_OTLP_PROTOCOL=grpc")
    is_base = url.path in ("", "/") if endpoint else signal.upper() not in name
    if protocol == HTTP and is_base:
        url = url._replace(path=url.path.rstrip("/") + f"/v1/{signal}")
    return Settings(
        signal,
        url,
        protocol,
        _parse_headers(*variables.get("HEADERS")),
        _parse_seconds(*variables.get("TIMEOUT"), warn),
        _parse_choice(*variables.get("COMPRESSION"), ("none", "gzip"), warn) == "gzip",
        variables.file("CERTIFICATE"),
        variables.file("CLIENT_CERTIFICATE"),
        variables.file("CLIENT_KEY"),
    )


class _Variables(NamedTuple):
    environment: Mapping[str, str]
    signal: str

    def get(self, option: str) -> tuple[str, str]:
        """The name of the variable that sets an option, and its value. Empty means not set."""
        for scope in (f"{self.signal.upper()}_", ""):
            name = f"OTEL_EXPORTER_OTLP_{scope}{option}"
            if value := self.environment.get(name, "").strip():
                break
        return name, value

    def file(self, option: str) -> str | None:
        name, value = self.get(option)
        if value and not os.path.isfile(value):
            raise UrtraceError(f"{name} names {value!r}, which is not a file")
        return value or None


def _path_of(endpoint: str) -> str:
    is_url = "://" in endpoint.removeprefix(_DNS)
    return _parse_url(endpoint, "the endpoint").path.rstrip("/") if is_url else ""


def _parse_url(text: str, source: str) -> SplitResult:
    try:
        url = urlsplit(text)
        if url.scheme in ("http", "https") and url.hostname and url.port != 0:
            return url
    except ValueError:
        pass
    raise UrtraceError(f"{source} must be a URL such as {_DEFAULT_ENDPOINTS[HTTP]}")


def _parse_headers(variable: str, text: str) -> dict[str, str]:
    # The SDK's parser logs an entry that it cannot read, secret and all.
    headers = {}
    for position, entry in enumerate(filter(str.strip, text.split(",")), 1):
        name, equals, value = (unquote(part).strip() for part in entry.partition("="))
        if not (equals and _HEADER_NAME.fullmatch(name.lower()) and _HEADER_VALUE.fullmatch(value)):
            raise UrtraceError(f"entry {position} of {variable} is not NAME=VALUE in plain ASCII")
        headers[name.lower()] = value
    return headers


def _parse_choice(variable: str, text: str, choices: tuple[str, str], warn: Warn) -> str:
    """The first choice is the default."""
    if text.lower() in choices:
        return text.lower()
    if text:
        warn(f"{variable} is {text!r}, not {' or '.join(choices)}: using {choices[0]}")
    return choices[0]


def _parse_seconds(variable: str, text: str, warn: Warn) -> float:
    if not re.fullmatch(r"[0-9]{0,10}", text):
        warn(f"{variable} is {text!r}, not a whole number of milliseconds: using 10000")
        text = ""
    milliseconds = int(text or 10_000)
    return milliseconds / 1000 if milliseconds else 1e6  # zero stands for no limit
