"""Sends a pickled list of spans by the SDK's lossless path. Usage: sdk_spans.py FILE ENDPOINT

Prints the CPU seconds from the first span to the last acknowledgement.
"""

import pickle
import sys
import time
from pathlib import Path

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

spans = pickle.loads(Path(sys.argv[1]).read_bytes())
provider = TracerProvider()
exporter = OTLPSpanExporter(f"{sys.argv[2]}/v1/traces")
provider.add_span_processor(BatchSpanProcessor(exporter, max_queue_size=len(spans)))
tracer = provider.get_tracer("urtrace")
began = time.process_time()
for name, start, end, attributes in spans:
    tracer.start_span(name, attributes=attributes, start_time=start).end(end)
provider.shutdown()
print(time.process_time() - began)
