"""Every span is accounted for, whatever the receiver answers."""

import contextlib
import ssl
import threading
from base64 import b64decode
from email.utils import formatdate

import grpc
import numpy as np
import pyarrow as pa
import pytest
import trustme
from google.protobuf.any_pb2 import Any
from google.rpc.error_details_pb2 import RetryInfo
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from tests.export.receivers import NO_PROXY, closed_port, grpc_sink, http_sink
from urtrace.endpoints import LOGS, read_settings
from urtrace.export.columns import BYTES, as_is, constant
from urtrace.export.otlp import over_http, protobuf, sender
from urtrace.export.otlp.model import Spans
from urtrace.version import VERSION

COUNT, NOW = 1000, 1_800_000_000
SECRET = "hunter2-0123456789"


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """Time passes only when the sender sleeps, and at once."""
    taken = []
    clock = type("Clock", (), {"sleep": taken.append, "monotonic": lambda: sum(taken)})
    monkeypatch.setattr(sender, "time", clock)
    monkeypatch.setattr(over_http, "time", type("Calendar", (), {"time": lambda: NOW}))
    monkeypatch.setattr(sender, "REQUEST_BYTES", 20_000)
    for name, value in NO_PROXY.items():
        monkeypatch.setenv(name, value)
    return taken


def deliver(url, protocol=None, names=("call",) * COUNT, **variables):
    variables = {"TIMEOUT": 0} | variables
    variables = {f"OTEL_EXPORTER_OTLP_{name}": str(value) for name, value in variables.items()}
    ids = np.arange(1, len(names) + 1)
    spans = Spans(
        ids * 0, np.stack([ids] * 3), ids - 1, as_is(pa.array(names, BYTES)),
        ids, ids, constant(None, len(ids)), [],
    )  # fmt: skip
    settings = read_settings(variables, url, protocol)
    with contextlib.closing(sender.Sender(settings, sender.Patience(60))) as sending:
        for block in protobuf.encode(spans):
            resource = protobuf.encode_resource({"service.name": "test"})
            sending.add(sender.Parcel(0, resource, block, ids[: len(block)]))
        sending.flush()
    delivery = sending.delivery
    assert delivery.sent + delivery.rejected + delivery.unsent == len(names)
    return delivery


def numbers_of(sink):
    return sorted(int.from_bytes(span.span_id) for span in sink.spans)


def partial_success(rejected):
    return ExportTraceServiceResponse(
        partial_success={"rejected_spans": rejected, "error_message": "too old"}
    )


@pytest.mark.parametrize(
    "answer", [(429, {}, b""), (502, {}, b""), (503, {}, b""), (504, {}, b""), "hang up"]
)
def test_passing_faults_are_retried_with_growing_pauses(answer, pauses):
    with http_sink(lambda number, _: answer if 2 <= number <= 5 else None) as sink:
        assert deliver(sink.url).complete
    assert numbers_of(sink) == list(range(1, COUNT + 1))
    assert len(pauses) == 4
    assert pauses == sorted(pauses)


@pytest.mark.parametrize("form", ["30", formatdate(NOW + 30, usegmt=True)])
def test_retry_after_is_honoured(form, pauses):
    with http_sink(lambda n, _: (429, {"Retry-After": form}, b"") if n == 1 else None) as sink:
        assert deliver(sink.url).complete
    assert pauses == [30]


@pytest.mark.parametrize("headers", [{}, {"Retry-After": "9" * 400}, {"Retry-After": "soon"}])
def test_a_receiver_that_stays_down_leaves_the_rest_unsent(headers, pauses):
    with http_sink(lambda number, _: (503, headers, b"") if number > 1 else None) as sink:
        delivery = deliver(sink.url)
    assert 0 < delivery.sent == len(sink.spans)
    assert delivery.unsent == COUNT - delivery.sent
    assert delivery.reasons == ["HTTP 503 Service Unavailable"]
    assert sum(pauses) <= 60


@pytest.mark.parametrize("status", [400, 500])
def test_a_refused_request_is_not_retried_and_the_rest_go(status, pauses):
    reply = Status(message="bad\x1b[2J span").SerializeToString()
    with http_sink(lambda number, _: (status, {}, reply) if number == 2 else None) as sink:
        delivery = deliver(sink.url)
    assert (delivery.sent, delivery.unsent, pauses) == (len(sink.spans), 0, [])
    assert delivery.rejected > 0
    assert delivery.reasons[0].endswith(r": bad\u001b[2J span")


def test_partial_success_is_counted_and_not_retried():
    reply = partial_success(7).SerializeToString()
    with http_sink(lambda number, _: (200, {}, reply) if number == 1 else None) as sink:
        delivery = deliver(sink.url)
    assert (delivery.rejected, delivery.unsent, delivery.reasons) == (7, 0, ["too old"])
    assert 1 not in numbers_of(sink)


def test_requests_shrink_to_the_receivers_limit():
    names = ["call"] * COUNT
    names[500] = "x" * 6000
    with http_sink(lambda _, body: (413, {}, b"") if len(body) > 5000 else None) as sink:
        delivery = deliver(sink.url, names=names)
    assert (delivery.rejected, delivery.unsent) == (1, 0)
    assert numbers_of(sink) == [n for n in range(1, COUNT + 1) if n != 501]


def test_a_receiver_for_which_all_is_too_large_is_not_asked_span_by_span():
    with http_sink(lambda *_: (413, {}, b"")) as sink:
        assert deliver(sink.url).sent == 0
    assert len(sink.attempts) < 10


def test_a_web_page_is_not_taken_for_success():
    with http_sink(lambda *_: (200, {}, b"<html>Sign in</html>")) as sink:
        delivery = deliver(sink.url)
    assert (delivery.sent, delivery.reasons) == (0, ["its answer is not OTLP"])


@pytest.mark.parametrize(
    ("reply", "rejected"),
    [(b"{}", 0), (b'"OK"', 0), (b'{"partialSuccess": {"rejectedSpans": "7"}}', 7)],
)
def test_an_answer_in_json_is_understood(reply, rejected):
    with http_sink(lambda number, _: (202, {}, reply) if number == 1 else None) as sink:
        delivery = deliver(sink.url)
    assert (delivery.rejected, delivery.unsent) == (rejected, 0)


def test_a_proxy_is_used_with_its_own_credentials(monkeypatch):
    with http_sink() as proxy, closed_port() as port:
        for name in NO_PROXY:
            monkeypatch.setenv(name, "")
        monkeypatch.setenv("http_proxy", proxy.url.replace("//", "//a:b@"))
        assert deliver(f"http://me:p%40ss@127.0.0.1:{port}").complete
    _, target, headers = proxy.attempts[0]
    assert target == f"http://127.0.0.1:{port}/v1/traces"
    given = [headers[name].split()[1] for name in ("proxy-authorization", "authorization")]
    assert list(map(b64decode, given)) == [b"a:b", b"me:p@ss"]
    assert headers["user-agent"].startswith(f"urtrace/{VERSION} ")


def test_a_password_in_the_url_is_not_repeated_in_any_form():
    with http_sink(lambda *_: (401, {}, b"who is bWU6cEBzcw==, or p@ss?")) as sink:
        delivery = deliver(sink.url.replace("//", "//me:p%40ss@"))
    assert delivery.reasons == ["HTTP 401 Unauthorized: who is ***, or ***?"]


def test_a_redirect_is_not_followed():
    with (
        http_sink() as elsewhere,
        http_sink(lambda *_: (307, {"Location": elsewhere.url}, b"")) as sink,
    ):
        delivery = deliver(sink.url, HEADERS=f"api-key={SECRET}")
    assert (delivery.sent, len(sink.attempts), elsewhere.attempts) == (0, 1, [])


def test_credentials_are_sent_and_never_repeated():
    with http_sink(lambda *_: (401, {}, f"no such token: {SECRET}.".encode())) as sink:
        delivery = deliver(sink.url, HEADERS=f"Authorization=Bearer%20{SECRET}")
    assert [headers["authorization"] for *_, headers in sink.attempts] == [f"Bearer {SECRET}"]
    assert delivery.reasons == ["HTTP 401 Unauthorized: no such token: ***."]


@pytest.mark.parametrize("protocol", ["http/protobuf", "grpc"])
def test_an_unreachable_endpoint_is_given_up_soon(protocol, pauses):
    with closed_port() as port:
        delivery = deliver(f"http://me:{SECRET}@127.0.0.1:{port}/?key={SECRET}", protocol)
    assert delivery.unsent == COUNT
    assert SECRET not in str(delivery.reasons)
    assert sum(pauses) <= 1


@pytest.mark.parametrize("protocol", ["http/protobuf", "grpc"])
def test_mutual_tls_with_gzip(protocol, tmp_path):
    authority = trustme.CA()
    server, client = authority.issue_cert("127.0.0.1"), authority.issue_cert("client")
    files = {
        "CERTIFICATE": authority.cert_pem,
        "CLIENT_CERTIFICATE": client.cert_chain_pems[0],
        "CLIENT_KEY": client.private_key_pem,
    }
    for name, pem in files.items():
        pem.write_to_path(tmp_path / name)
    if protocol == "grpc":
        pair = server.private_key_pem.bytes(), server.cert_chain_pems[0].bytes()
        serving = grpc_sink(
            tls=grpc.ssl_server_credentials([pair], authority.cert_pem.bytes(), True)
        )
    else:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.verify_mode = ssl.CERT_REQUIRED
        server.configure_cert(context)
        authority.configure_trust(context)
        serving = http_sink(tls=context)
    paths = {name: tmp_path / name for name in files}
    with serving as sink:
        distrusted = deliver(sink.url, protocol, **paths | {"CERTIFICATE": ""})
        assert "certificate" in distrusted.reasons[0].lower()
        assert deliver(sink.url, protocol, COMPRESSION="gzip", HEADERS="a=b", **paths).complete
    assert len(sink.spans) == COUNT
    assert sink.attempts[0][2]["a"] == "b"
    assert protocol == "grpc" or sink.attempts[0][2]["content-encoding"] == "gzip"


def retry_info(seconds):
    detail = Any()
    detail.Pack(RetryInfo(retry_delay={"seconds": seconds}))
    return [("grpc-status-details-bin", Status(details=[detail]).SerializeToString())]


@pytest.mark.parametrize(
    ("answer", "least_pause", "complete"),
    [
        ((grpc.StatusCode.UNAVAILABLE, "", []), 0.05, True),
        ((grpc.StatusCode.UNAVAILABLE, "", retry_info(9)), 9, True),
        ((grpc.StatusCode.RESOURCE_EXHAUSTED, "", retry_info(9)), 9, True),
        ((grpc.StatusCode.RESOURCE_EXHAUSTED, "over quota", []), 0, False),
        ((grpc.StatusCode.INVALID_ARGUMENT, "", []), 0, False),
        (partial_success(3), 0, False),
    ],
)
def test_grpc_retries_what_the_specification_lists(answer, least_pause, complete, pauses):
    with grpc_sink(lambda number, _: answer if number == 2 else None) as sink:
        delivery = deliver(sink.url, "grpc")
    assert (delivery.complete, len(pauses), delivery.unsent) == (complete, complete, 0)
    assert sum(pauses) >= least_pause


def test_grpc_requests_shrink_to_the_receivers_limit():
    with grpc_sink(limit=6000) as sink:
        assert deliver(sink.url, "grpc").complete
    assert numbers_of(sink) == list(range(1, COUNT + 1))


def test_what_is_offered_to_a_hung_receiver_waits_in_order_without_blocking():
    released, ids = threading.Event(), np.arange(1, COUNT + 1)
    spans = Spans(
        ids * 0, np.stack([ids] * 3), ids - 1, constant(b"call", COUNT), ids, ids,
        constant(None, COUNT), [],
    )  # fmt: skip
    [block], resource = protobuf.encode(spans), protobuf.encode_resource({"service.name": "test"})
    with http_sink(lambda *_: released.wait() and None) as sink:
        settings = read_settings({"OTEL_EXPORTER_OTLP_TIMEOUT": "0"}, sink.url, None)
        # The sink reads spans, which are sent here as log records are.
        sending = sender.Sender(settings._replace(signal=LOGS), sender.Patience(60))
        try:
            for at in range(0, COUNT, 100):
                sending.add(sender.Parcel(0, resource, block[at : at + 100], ids[at : at + 100]))
                sending.offer()
            assert (sending.behind, sending.delivery.sent) == (True, 0)
        finally:
            released.set()
        sending.flush()
        sending.close()
    assert [int.from_bytes(span.span_id) for span in sink.spans] == list(ids)
    assert (sending.behind, sending.delivery.sent) == (False, COUNT)
