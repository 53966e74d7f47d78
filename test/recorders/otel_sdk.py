"""The OpenTelemetry SDK as an application sets it up, exporting once when the story ends."""

from collections.abc import Iterator
from contextlib import contextmanager

from opentelemetry import _logs, metrics, trace
from opentelemetry.exporter.otlp.proto.http._log_exporter import OTLPLogExporter
from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk._logs import LoggerProvider
from opentelemetry.sdk._logs.export import BatchLogRecordProcessor
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

LONGER_THAN_THE_STORY_MS = 600_000


@contextmanager
def exporting() -> Iterator[None]:
    tracers = TracerProvider()
    tracers.add_span_processor(
        BatchSpanProcessor(OTLPSpanExporter(), schedule_delay_millis=LONGER_THAN_THE_STORY_MS)
    )
    loggers = LoggerProvider()
    loggers.add_log_record_processor(
        BatchLogRecordProcessor(OTLPLogExporter(), schedule_delay_millis=LONGER_THAN_THE_STORY_MS)
    )
    meters = MeterProvider(
        [PeriodicExportingMetricReader(OTLPMetricExporter(), LONGER_THAN_THE_STORY_MS)]
    )
    trace.set_tracer_provider(tracers)
    _logs.set_logger_provider(loggers)
    metrics.set_meter_provider(meters)
    yield
    for provider in (tracers, loggers, meters):
        provider.shutdown()
