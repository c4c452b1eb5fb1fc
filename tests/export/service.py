"""A service whose requests each make buffers of a size of their own. Prints its spans' ids."""

import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import anyio
import gevent
import pyopencl as cl
import uvloop
from opentelemetry import context, trace
from opentelemetry.sdk.trace import TracerProvider

import urtrace

urtrace.instrument()
tracer = TracerProvider().get_tracer("service")
gpu = cl.create_some_context(interactive=False)
owners, together = {}, threading.Barrier(4)


def work(size, times=1):
    span = trace.get_current_span().get_span_context()
    owners[size] = [f"{span.trace_id:032x}", f"{span.span_id:016x}"]
    for _ in range(times):
        cl.Buffer(gpu, cl.mem_flags.READ_WRITE, size)


def request(size):
    with tracer.start_as_current_span("request"):
        for _ in range(5):
            together.wait()
            work(size)
        with tracer.start_as_current_span("inner"):
            work(size + 1)
        work(size)


def helper(handed):
    token = context.attach(handed)
    work(500)
    context.detach(token)


async def task(size):
    with tracer.start_as_current_span("task"):
        for _ in range(3):
            await asyncio.sleep(0)
            work(size)


async def handler(size, in_thread):
    with tracer.start_as_current_span("handler"):
        await in_thread(work, size)
        await in_thread(lambda: (tracer.start_as_current_span("inner")(work)(size + 1), work(size)))


async def tasks(size):
    await asyncio.gather(task(size), task(size + 1))
    pools = asyncio.to_thread, anyio.to_thread.run_sync
    await asyncio.gather(handler(size + 10, pools[0]), handler(size + 20, pools[1]))


def green(size):
    with tracer.start_as_current_span("greenlet"):
        for _ in range(3):
            gevent.sleep(0)
            work(size)


with ThreadPoolExecutor(4) as pool:
    list(pool.map(request, [100, 200, 300, 400]))
    with tracer.start_as_current_span("handing over"):
        pool.submit(helper, context.get_current()).result()
    with tracer.start_as_current_span("with no context handed over"):
        work(510)
        pool.submit(cl.Buffer, gpu, cl.mem_flags.READ_WRITE, size=510).result()
    list(pool.map(lambda size: (together.wait(), work(size)), [2] * 4))
asyncio.run(tasks(600))
with tracer.start_as_current_span("around a loop"):
    uvloop.run(tasks(1600))
    work(1700)
gevent.joinall([gevent.spawn(green, 1800), gevent.spawn(green, 1801)])
with tracer.start_span("never current"):
    work(1)
with tracer.start_as_current_span("long"):
    work(700, times=100)
with tracer.start_as_current_span("with a range"), urtrace.range("phase"):
    work(800)
unsampled = trace.NonRecordingSpan(trace.SpanContext(1, 1, is_remote=True))
with tracer.start_as_current_span("dropped", trace.set_span_in_context(unsampled)):
    work(900)
print(json.dumps(owners))
