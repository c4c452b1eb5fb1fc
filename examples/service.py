"""Handles three requests, each under a span that it sends to OpenTelemetry itself."""

import numpy as np
import pyopencl as cl
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

import urtrace

urtrace.instrument()
provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
tracer = provider.get_tracer("service")

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
source = "kernel void square(global float *x) { x[get_global_id(0)] *= x[get_global_id(0)]; }"
square = cl.Program(context, source).build().square

for size in (10, 1000, 100_000):
    with tracer.start_as_current_span("POST /square"):
        values = np.arange(size, dtype=np.float32)
        buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values)
        square(queue, values.shape, None, buffer)
        cl.enqueue_copy(queue, values, buffer)
