import os

import pytest
from opentelemetry import _logs, trace
from opentelemetry.exporter.otlp.proto.common._log_encoder import encode_logs
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk._logs import LoggerProvider
from opentelemetry.sdk._logs.export import InMemoryLogRecordExporter, SimpleLogRecordProcessor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from stand_in import StandIn

from agentcol import harmless, poll

for name in [name for name in os.environ if name.startswith(("OTEL_", "ADK_"))]:
    del os.environ[name]


class Telemetry:
    """The application's own SDK, set up before the plugin exists."""

    def __init__(self):
        self._spans, self._logs = InMemorySpanExporter(), InMemoryLogRecordExporter()
        tracers, loggers = TracerProvider(), LoggerProvider()
        tracers.add_span_processor(SimpleSpanProcessor(self._spans))
        loggers.add_log_record_processor(SimpleLogRecordProcessor(self))
        trace.set_tracer_provider(tracers)
        _logs.set_logger_provider(loggers)
        self.log_bytes = b""

    def export(self, batch):
        # Encoded at once, so that a change made after the export cannot pass a test.
        self.log_bytes += encode_logs(batch).SerializeToString()
        return self._logs.export(batch)

    def shutdown(self):
        pass

    def clear(self):
        self._spans.clear()
        self._logs.clear()
        self.log_bytes = b""

    @property
    def spans(self):
        return self._spans.get_finished_spans()

    @property
    def logs(self):
        return [entry.log_record for entry in self._logs.get_finished_logs()]

    @property
    def span_bytes(self):
        return encode_spans(self.spans).SerializeToString()

    @property
    def bytes(self):
        return self.span_bytes + self.log_bytes

    def all(self, name):
        return [span for span in self.spans if span.name == name]

    def one(self, name):
        (span,) = self.all(name)
        return span.attributes


@pytest.fixture(scope="session")
def sdk():
    return Telemetry()


@pytest.fixture
def telemetry(sdk, caplog):
    sdk.clear()
    yield sdk
    complaints = [
        record.getMessage()
        for record in caplog.get_records("call")
        if record.name.startswith(("agentcol", "opentelemetry"))
    ]
    assert complaints == []


@pytest.fixture(autouse=True)
def hear_every_swallowed_error(caplog):
    caplog.set_level("DEBUG", "agentcol")
    harmless._warned.clear()


@pytest.fixture(params=["1", "2"], ids=["schema1", "schema2"])
def schema(request, monkeypatch):
    monkeypatch.setenv("ADK_TELEMETRY_SCHEMA_VERSION_OPT_IN", request.param)


@pytest.fixture
def collector(monkeypatch):
    """A stand-in for the ingest port. test/interop/capture.test.ts uses the real one."""
    with StandIn() as stand_in:
        monkeypatch.setenv("AGENTCOL_HTTP_ENDPOINT", stand_in.url)
        monkeypatch.setattr(poll, "_TIMEOUT_SECONDS", 20)
        monkeypatch.setattr(poll, "_INTERVAL_SECONDS", 0.02)
        yield stand_in
        if poll._poller.is_alive():
            poll._poller.needed_at = float("-inf")
            poll._poller.join()
