"""A FastAPI app with an ADK agent inside, and the usual HTTP, SQL and logging instrumentation.

Argument: the port to listen on. The OTEL_* variables give the endpoint and the service name.
The app is careless: it puts the question into URLs, SQL, log lines and an exception.
"""

import logging
import sqlite3
import sys

import httpx
import uvicorn
from fastapi import FastAPI
from google.adk.agents import LlmAgent
from google.adk.models import BaseLlm, LlmResponse
from google.adk.runners import InMemoryRunner
from google.genai import types
from opentelemetry import _logs, trace
from opentelemetry.exporter.otlp.proto.http._log_exporter import OTLPLogExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.instrumentation.fastapi import FastAPIInstrumentor
from opentelemetry.instrumentation.httpx import HTTPXClientInstrumentor
from opentelemetry.instrumentation.logging import LoggingInstrumentor
from opentelemetry.instrumentation.sqlite3 import SQLite3Instrumentor
from opentelemetry.sdk._logs import LoggerProvider
from opentelemetry.sdk._logs.export import BatchLogRecordProcessor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

PORT = int(sys.argv[1])

tracers = TracerProvider()
tracers.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(), schedule_delay_millis=100))
trace.set_tracer_provider(tracers)
loggers = LoggerProvider()
loggers.add_log_record_processor(
    BatchLogRecordProcessor(OTLPLogExporter(), schedule_delay_millis=100)
)
_logs.set_logger_provider(loggers)
HTTPXClientInstrumentor().instrument()
SQLite3Instrumentor().instrument()
LoggingInstrumentor().instrument()
logging.getLogger().setLevel(logging.INFO)

log = logging.getLogger("help_desk")
database = sqlite3.connect(":memory:", check_same_thread=False)
database.cursor().execute("create table tickets (question text, priority integer)")


class ScriptedModel(BaseLlm):
    """Opens a ticket with the question, then says so."""

    async def generate_content_async(self, llm_request, stream=False):
        last = llm_request.contents[-1].parts[0]
        if last.function_response:
            part = types.Part(text="A ticket is open.")
        else:
            part = types.Part.from_function_call(name="open_ticket", args={"question": last.text})
        yield LlmResponse(
            content=types.ModelContent(part),
            finish_reason=types.FinishReason.STOP,
            usage_metadata=types.GenerateContentResponseUsageMetadata(
                prompt_token_count=100, candidates_token_count=10
            ),
        )


async def open_ticket(question: str) -> dict:
    """Looks the question up, and files it."""
    async with httpx.AsyncClient() as client:
        await client.get(f"http://127.0.0.1:{PORT}/kb", params={"q": question})
    database.cursor().execute(f"insert into tickets values ('{question}', 2)")
    if "urgent" in question:
        raise ValueError(f"cannot file ticket for: {question}")
    return {"status": "open"}


model = ScriptedModel(model="gemini-2.5-flash")
runner = InMemoryRunner(LlmAgent(name="help_desk", model=model, tools=[open_ticket]))
app = FastAPI()
FastAPIInstrumentor.instrument_app(app)


@app.get("/kb")
async def search(q: str = "") -> list[str]:
    return []


@app.get("/ask/{topic}")
async def ask(topic: str, q: str) -> str:
    log.info("question about %s: %s", topic, q)
    session = await runner.session_service.create_session(app_name=runner.app_name, user_id="u1")
    message = types.UserContent(q)
    try:
        async for _ in runner.run_async(user_id="u1", session_id=session.id, new_message=message):
            pass
    except ValueError:
        log.exception("agent failed")
        raise
    return "done"


uvicorn.run(app, host="127.0.0.1", port=PORT, log_level="critical")
