"""Runs an agent and gets SIGTERM, under the kind of handler in the argument. Prints its spans."""

import asyncio
import signal
import sys
import threading

from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, ConsoleSpanExporter
from scripted import Chat, agent

from agentcol import AgentcolPlugin

case = sys.argv[1]


def describe(span):
    if case == "stuck":
        threading.Event().wait()
    return span.name + "\n"


provider = TracerProvider(shutdown_on_exit=False)
exporter = ConsoleSpanExporter(formatter=describe)
provider.add_span_processor(BatchSpanProcessor(exporter, schedule_delay_millis=600_000))
trace.set_tracer_provider(provider)


def passing_on_to(earlier):
    def handler(number, frame):
        if callable(earlier):
            earlier(number, frame)
        else:
            signal.signal(number, earlier)
            signal.raise_signal(number)

    return handler


async def main():
    plugin = AgentcolPlugin()
    if case == "exits":
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(7))
    if case == "chains":
        earlier = signal.getsignal(signal.SIGTERM)
        signal.signal(signal.SIGTERM, lambda *given: callable(earlier) and earlier(*given))
    if case == "passes on":
        signal.signal(signal.SIGTERM, passing_on_to(signal.getsignal(signal.SIGTERM)))
    if case == "ignores":
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    stopping = asyncio.Event()
    if case == "drains":
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stopping.set)
    await Chat(agent("Hi", name="first"), [plugin]).say()
    signal.raise_signal(signal.SIGTERM)
    if case == "drains":
        # As uvicorn does: it finishes its requests, and then dies of the signal.
        await stopping.wait()
        await Chat(agent("Hi", name="last"), [plugin]).say()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTERM)


asyncio.run(main())
