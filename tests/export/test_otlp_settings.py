"""The standard variables mean what the OpenTelemetry specification says. Nothing is sent."""

from unittest import mock

import pytest

from urtrace.endpoints import read_endpoints, read_settings
from urtrace.errors import UrtraceError
from urtrace.export.otlp.over_grpc import GrpcTransport


def settings(endpoint=None, **variables):
    return read_settings({f"OTEL_EXPORTER_OTLP_{k}": v for k, v in variables.items()}, endpoint)


@pytest.mark.parametrize(
    ("given", "url"),
    [
        ({}, "http://localhost:4318/v1/traces"),
        ({"PROTOCOL": "grpc"}, "http://localhost:4317"),
        ({"ENDPOINT": "https://a.test/base/"}, "https://a.test/base/v1/traces"),
        ({"ENDPOINT": "http://a.test", "TRACES_ENDPOINT": "http://b.test"}, "http://b.test"),
        ({"ENDPOINT": "http://a.test", "TRACES_ENDPOINT": ""}, "http://a.test/v1/traces"),
        ({"ENDPOINT": "a.test:1", "PROTOCOL": "grpc"}, "https://a.test:1"),
        ({"ENDPOINT": "a.test:1", "PROTOCOL": "grpc", "INSECURE": "TRUE"}, "http://a.test:1"),
        ({"ENDPOINT": "dns:///a.test:1", "PROTOCOL": "grpc"}, "https://a.test:1"),
        ({"endpoint": "http://b.test", "ENDPOINT": "http://a.test"}, "http://b.test/v1/traces"),
        ({"endpoint": "http://b.test/spans"}, "http://b.test/spans"),
    ],
)
def test_the_endpoint(given, url):
    assert settings(**given).url.geturl() == url


@pytest.mark.parametrize(("protocol", "warned"), [(None, 1), ("http/protobuf", 0), ("grpc", 0)])
def test_grpcs_port_with_no_protocol_gets_a_hint(protocol, warned):
    read_settings({}, "http://a.test:4317", protocol, warn=(warnings := []).append)
    assert len(warnings) == warned


@pytest.mark.parametrize(("url", "target"), [("a.test", "a.test:80"), ("a.test:1", "a.test:1")])
def test_grpc_without_tls_has_the_port_of_its_scheme(url, target):
    with mock.patch("grpc.insecure_channel") as connect:
        GrpcTransport(settings(f"http://{url}", PROTOCOL="grpc"))
    assert connect.call_args.args[0] == target


def test_headers_and_timeout():
    chosen = settings(HEADERS="a=1", TRACES_HEADERS=" Key = x%2Cy=z ,b=,", TIMEOUT="1500")
    assert (chosen.headers, chosen.timeout) == ({"key": "x,y=z", "b": ""}, 1.5)
    assert "x,y" not in repr(chosen)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("HEADERS", "Bearer secret"),
        ("HEADERS", "a=secret%0D%0Ab: c"),
        ("ENDPOINT", "me:secret@a.test"),
        ("ENDPOINT", "http://a.test:port"),
        ("CERTIFICATE", "/no/such/file"),
    ],
)
def test_a_bad_value_names_its_variable_and_no_secret(name, value):
    with pytest.raises(UrtraceError, match=f"OTEL_EXPORTER_OTLP_{name}") as raised:
        settings(**{name: value})
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    ("name", "value"),
    [("PROTOCOL", "http/json"), ("COMPRESSION", "zstd"), ("TIMEOUT", "-1"), ("TIMEOUT", "5s")],
)
def test_an_unknown_choice_or_number_is_passed_over_with_a_warning(name, value):
    warnings, variable = [], f"OTEL_EXPORTER_OTLP_{name}"
    assert read_settings({variable: value}, warn=warnings.append) == settings()
    assert [warning.split()[0] for warning in warnings] == [variable]


@pytest.mark.parametrize(
    ("endpoint", "variables", "paths"),
    [
        ("http://a.test", {}, ["/v1/traces", "/v1/metrics", "/v1/logs"]),
        ("http://a.test/x/v1/traces", {}, ["/x/v1/traces", "/x/v1/metrics", "/x/v1/logs"]),
        ("http://a.test/spans", {"EXPORTER_OTLP_ENDPOINT": "http://b.test"}, ["/spans"]),
        ("http://a.test/s", {"EXPORTER_OTLP_LOGS_ENDPOINT": "http://a.test/l"}, ["/s", "/l"]),
        ("http://a.test", {"METRICS_EXPORTER": "none"}, ["/v1/traces", "/v1/logs"]),
        (None, {"EXPORTER_OTLP_TRACES_ENDPOINT": "http://a.test/t"}, ["/t"]),
    ],
)
def test_each_signal_goes_only_where_the_user_pointed(endpoint, variables, paths):
    found = read_endpoints({f"OTEL_{k}": v for k, v in variables.items()}, endpoint)
    assert [each.url.geturl() for each in found.values()] == [f"http://a.test{p}" for p in paths]


def test_a_token_in_the_place_of_a_user_is_a_secret():
    chosen = settings(ENDPOINT="http://hunter2@a.test")
    assert chosen.redact("no hunter2 in Basic aHVudGVyMjo=") == "no *** in Basic ***"
