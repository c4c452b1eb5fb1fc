"""OTLP receivers on loopback: rotel, and small servers that answer as a test tells them to."""

import contextlib
import gzip
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files

import grpc
from opentelemetry.proto.collector.logs.v1 import logs_service_pb2, logs_service_pb2_grpc
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2, metrics_service_pb2_grpc
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2_grpc
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)

from tests.support import environment_for, urtrace

NO_PROXY = {"no_proxy": "127.0.0.1", "NO_PROXY": "127.0.0.1"}
# So that a loaded machine never makes urtrace send a request twice, or give up.
PATIENT = NO_PROXY | {"OTEL_EXPORTER_OTLP_TIMEOUT": "0", "URTRACE_OTLP_RETRY_FOR": "600"}
SPANS_ONLY = {"OTEL_METRICS_EXPORTER": "none", "OTEL_LOGS_EXPORTER": "none"}


def export(trace, endpoint, *flags, env=None, check=True):
    arguments = ["export", trace, "--to", "otlp", "--endpoint", endpoint, *flags]
    return urtrace(*arguments, env=PATIENT | (env or {}), check=check)


def exported(trace, *flags, **options):
    with http_sink() as sink:
        sink.done = export(trace, sink.url, *flags, **options)
    return sink


def named(spans, name):
    return sorted((s for s in spans if s.name == name), key=lambda s: s.start_time_unix_nano)


def ids_of(spans):
    return sorted((span.trace_id, span.span_id, span.parent_span_id) for span in spans)


def attributes(message):
    pairs = [(a.key, getattr(a.value, a.value.WhichOneof("value"))) for a in message.attributes]
    assert len(dict(pairs)) == len(pairs), "an attribute's key is repeated"
    return dict(pairs)


class Sink:
    """What a server was sent. `answer(request_number, body)` may refuse a request of spans."""

    def __init__(self, answer):
        self.answer = answer or (lambda number, body: None)
        self.url = ""
        self.attempts = []  # the time, path and headers of each
        self.accepted = []  # requests of spans
        self.metrics = []  # ResourceMetrics
        self.logs = []  # LogRecords
        self.serves_others = True

    def take(self, path, headers, body):
        if path.endswith(("metrics", "logs")) and not self.serves_others:
            return 404, {}, b""
        if path.endswith("metrics"):
            request = metrics_service_pb2.ExportMetricsServiceRequest.FromString(body)
            return self.metrics.extend(request.resource_metrics)
        if path.endswith("logs"):
            resources = logs_service_pb2.ExportLogsServiceRequest.FromString(body).resource_logs
            return self.logs.extend(
                x for r in resources for s in r.scope_logs for x in s.log_records
            )
        self.attempts.append((time.monotonic(), path, headers))
        answer = self.answer(len(self.attempts), body)
        if answer is None:
            self.accepted.append(ExportTraceServiceRequest.FromString(body))
        return answer

    @property
    def resources(self):
        return [resource for request in self.accepted for resource in request.resource_spans]

    @property
    def spans(self):
        return [span for r in self.resources for scope in r.scope_spans for span in scope.spans]


@contextlib.contextmanager
def http_sink(answer=None, tls=None):
    """An answer is (status, headers, body), or "hang up"."""
    sink = Sink(answer)

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            if self.headers["content-encoding"] == "gzip":
                body = gzip.decompress(body)
            answer = sink.take(self.path, self.headers, body)
            if answer == "hang up":
                self.close_connection = True
                return
            status, headers, reply = answer or (200, {}, b"")
            self.send_response(status)
            for name, value in {**headers, "content-length": len(reply)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        sink.url = f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield sink
        finally:
            server.shutdown()


@contextlib.contextmanager
def grpc_sink(answer=None, tls=None, limit=4 << 20):
    """An answer is a response, or (code, message, trailing metadata)."""
    sink = Sink(answer)

    class Service(trace_service_pb2_grpc.TraceServiceServicer):
        def Export(self, request, context):  # noqa: N802
            headers = dict(context.invocation_metadata())
            answer = sink.take("", headers, request.SerializeToString())
            if isinstance(answer, tuple):
                context.set_trailing_metadata(answer[2])
                context.abort(*answer[:2])
            return answer or ExportTraceServiceResponse()

    class Metrics(metrics_service_pb2_grpc.MetricsServiceServicer):
        def Export(self, request, _):  # noqa: N802
            sink.take("metrics", {}, request.SerializeToString())
            return metrics_service_pb2.ExportMetricsServiceResponse()

    class Logs(logs_service_pb2_grpc.LogsServiceServicer):
        def Export(self, request, _):  # noqa: N802
            sink.take("logs", {}, request.SerializeToString())
            return logs_service_pb2.ExportLogsServiceResponse()

    server = grpc.server(
        ThreadPoolExecutor(1), options=[("grpc.max_receive_message_length", limit)]
    )
    trace_service_pb2_grpc.add_TraceServiceServicer_to_server(Service(), server)
    metrics_service_pb2_grpc.add_MetricsServiceServicer_to_server(Metrics(), server)
    logs_service_pb2_grpc.add_LogsServiceServicer_to_server(Logs(), server)
    address = "127.0.0.1:0"
    port = server.add_secure_port(address, tls) if tls else server.add_insecure_port(address)
    sink.url = f"http{'s' if tls else ''}://127.0.0.1:{port}"
    server.start()
    try:
        yield sink
    finally:
        server.stop(0).wait()


@contextlib.contextmanager
def closed_port():
    """A port that refuses connections, and that nothing takes meanwhile unless it is told to."""
    with socket.socket() as reserved:
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


@contextlib.contextmanager
def rotel_urls():
    """Where rotel will listen for each protocol. The ports stay ours while it is down."""
    with closed_port() as http_port, closed_port() as grpc_port:
        ports = {"http/protobuf": http_port, "grpc": grpc_port}
        yield {protocol: f"http://127.0.0.1:{port}" for protocol, port in ports.items()}


@contextlib.contextmanager
def rotel(sink, urls, kill=False):
    """rotel, forwarding to a sink. It drains or dies on leaving."""
    command = [
        *(files("rotel") / "rotel-agent", "start", "--batch-timeout", "20ms"),
        *("--otlp-http-endpoint", urls["http/protobuf"].removeprefix("http://")),
        *("--otlp-grpc-endpoint", urls["grpc"].removeprefix("http://")),
        *("--exporter", "otlp", "--otlp-exporter-protocol", "http"),
        *("--otlp-exporter-endpoint", sink.url, "--otlp-exporter-request-timeout", "600s"),
    ]
    environment = environment_for(NO_PROXY)
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as agent:
        try:
            for line in agent.stdout:
                if "Starting Rotel" in line:  # its ports are bound by now
                    break
            assert agent.poll() is None, "rotel did not start"
            yield
        finally:
            agent.kill() if kill else agent.terminate()
            agent.communicate()


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
