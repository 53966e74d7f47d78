"""Loads the plugin under an ADK that lacks the private names in the argument, and runs an agent."""

import asyncio
import json
import sys
import types

from google.adk import telemetry
from google.adk.agents import LlmAgent, RunConfig
from google.adk.runners import InMemoryRunner
from google.adk.telemetry import TelemetryConfig
from google.genai.types import Part
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

# ADK's own modules take their references first.
InMemoryRunner(LlmAgent(name="first"))
MODULE = "google.adk.telemetry._instrumentation"
renamed = sys.argv[1].split(",")
real_module, real_method = sys.modules[MODULE], TelemetryConfig._experimental_feature_enabled
if "module" in renamed:
    del telemetry._instrumentation
    sys.modules[MODULE] = None
if "key" in renamed:
    telemetry._instrumentation = sys.modules[MODULE] = types.ModuleType(MODULE)
if "method" in renamed:
    del TelemetryConfig._experimental_feature_enabled

from scripted import Chat, agent, answer, call  # noqa: E402

from agentcol.mode import RunTelemetry  # noqa: E402

# ADK itself would use the new names, which the plugin's subclass does not override.
telemetry._instrumentation = sys.modules[MODULE] = real_module
if "method" in renamed:
    TelemetryConfig._experimental_feature_enabled = real_method
    del RunTelemetry._experimental_feature_enabled

exporter, provider = InMemorySpanExporter(), TracerProvider()
provider.add_span_processor(SimpleSpanProcessor(exporter))
trace.set_tracer_provider(provider)


def act(text: str):
    return {}


def run(text, mode):
    turns = [call("act", text=text), answer(Part(text="Hmm", thought=True), "Done")]
    asked = TelemetryConfig(
        capture_message_content=mode, genai_semconv_stability_opt_in="experimental"
    )
    events = asyncio.run(Chat(agent(*turns, tools=[act])).say(config=RunConfig(telemetry=asked)))
    return events[-1].content.parts[-1].text


answers = [run("CANARY", None), run("shown", "SPAN_ONLY")]
spans = exporter.get_finished_spans()
model = [span for span in spans if span.name.startswith("generate_content")][-1]
report = {
    "answers": answers,
    "tool_spans": sum("agentcol.tool.arguments.types" in span.attributes for span in spans),
    "leaks": sum("CANARY" in span.to_json() for span in spans),
    "thoughts": json.loads(model.attributes["gen_ai.output.messages"])[0]["parts"][0]["type"],
}
print(json.dumps(report))
