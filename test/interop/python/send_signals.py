"""Sends a span, a log record and a metric through the SDK's exporters for one protocol.

Argument: `grpc` or `http`. The OTEL_* variables give the endpoint, compression and service name.
"""

import sys
from importlib import import_module

from opentelemetry.sdk._logs import LoggerProvider
from opentelemetry.sdk._logs.export import BatchLogRecordProcessor
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

package = f"opentelemetry.exporter.otlp.proto.{sys.argv[1]}"
tracers = TracerProvider()
tracers.add_span_processor(
    BatchSpanProcessor(import_module(f"{package}.trace_exporter").OTLPSpanExporter())
)
loggers = LoggerProvider()
loggers.add_log_record_processor(
    BatchLogRecordProcessor(import_module(f"{package}._log_exporter").OTLPLogExporter())
)
meters = MeterProvider(
    [
        PeriodicExportingMetricReader(
            import_module(f"{package}.metric_exporter").OTLPMetricExporter()
        )
    ]
)

model_call = {
    "gen_ai.operation.name": "chat",
    "gen_ai.request.model": "gpt-5-mini",
    "gen_ai.usage.input_tokens": 120,
    "gen_ai.usage.output_tokens": 30,
    "gen_ai.input.messages": "CANARY_USER",
}
with tracers.get_tracer("shop").start_as_current_span("chat gpt-5-mini", attributes=model_call):
    loggers.get_logger("shop").emit(body="Grüße to olivia.canary@example.com")
meters.get_meter("shop").create_histogram("shop.basket.size").record(3)

for provider in (tracers, loggers, meters):
    provider.shutdown()
