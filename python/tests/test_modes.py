import asyncio
import json
import random

import pytest
from google.adk.agents import RunConfig
from google.adk.telemetry import TelemetryConfig
from google.adk.tools import AgentTool, LongRunningFunctionTool, ToolContext
from google.adk.workflow import Workflow
from google.genai import types
from opentelemetry import _logs, trace
from scripted import MODE, MODES, Chat, agent, answer, call, reply_to

from agentcol import AgentcolPlugin

pytestmark = pytest.mark.usefixtures("schema")
tracer = trace.get_tracer("application")
VARIABLE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
NEWER_VARIABLE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_CONTENT"
RESOURCE = "OTEL_RESOURCE_ATTRIBUTES"


def modes_of(telemetry):
    return {record.attributes.get(MODE) for record in [*telemetry.spans, *telemetry.logs]}


async def test_200_interleaved_runs_in_one_trace_keep_their_own_modes(telemetry):
    dice = random.Random(7)
    modes = [dice.choice(MODES) for _ in range(200)]
    plugin = AgentcolPlugin()
    everyone_is_running = asyncio.Barrier(len(modes))

    async def look_up(secret: str, tool_context: ToolContext):
        await everyone_is_running.wait()
        with tracer.start_as_current_span("SELECT"):
            await asyncio.sleep(dice.random() / 100)
            _logs.get_logger("application").emit(body="queried")
        tool_context.state["note"] = secret
        return {"found": secret}

    async def run(index):
        secret = f"<secret {index}>"
        inner = agent(call("look_up", secret=secret), secret, name="inner", tools=[look_up])
        outer = agent(call("inner", request=secret), secret, tools=[AgentTool(inner)])
        with tracer.start_as_current_span("request", attributes={"index": index}):
            await Chat(outer, [plugin], f"session-{index}").say(secret, modes[index])

    with tracer.start_as_current_span("batch"):
        await asyncio.gather(*map(run, range(len(modes))))

    spans = {span.context.span_id: span for span in telemetry.spans}

    def expected_mode(span):
        while span.name != "request":
            span = spans[span.parent.span_id]
        return modes[span.attributes["index"]]

    assert len(telemetry.all("SELECT")) == len(modes)
    for span in spans.values():
        is_outside = span.name in ("batch", "request")
        assert span.attributes.get(MODE) == (None if is_outside else expected_mode(span)), span.name
    assert len(telemetry.logs) >= 5 * len(modes)
    for log in telemetry.logs:
        assert log.attributes[MODE] == expected_mode(spans[log.span_id])

    in_spans = str([dict(span.attributes) for span in spans.values()])
    in_events = str([dict(event.attributes) for span in spans.values() for event in span.events])
    for index, mode in enumerate(modes):
        secret = f"<secret {index}>"
        assert (secret in in_spans) == ("SPAN" in mode)
        assert (secret in in_events) == ("EVENT" in mode)
        assert (secret.encode() in telemetry.log_bytes) == ("EVENT" in mode)


@pytest.mark.parametrize(
    ("environment", "asked", "expected"),
    [
        ({}, None, "NO_CONTENT"),
        ({VARIABLE: "span_only"}, None, "SPAN_ONLY"),
        ({VARIABLE: "true"}, None, "EVENT_ONLY"),
        ({VARIABLE: "everything"}, None, "NO_CONTENT"),
        ({VARIABLE: "SPAN_AND_EVENT"}, "NO_CONTENT", "NO_CONTENT"),
        ({VARIABLE: "EVENT_ONLY", NEWER_VARIABLE: " span_only "}, None, "SPAN_ONLY"),
        ({VARIABLE: "EVENT_ONLY", NEWER_VARIABLE: "everything"}, None, "NO_CONTENT"),
        ({NEWER_VARIABLE: "1"}, None, "EVENT_ONLY"),
        ({NEWER_VARIABLE: "NO_CONTENT"}, "SPAN_ONLY", "SPAN_ONLY"),
        ({RESOURCE: f"team=a,{MODE}=span_and_event"}, None, "SPAN_AND_EVENT"),
        ({RESOURCE: f"{MODE}=SPAN_AND_EVENT"}, "NO_CONTENT", "NO_CONTENT"),
        ({RESOURCE: f"{MODE}=SPAN_AND_EVENT", VARIABLE: "false"}, None, "NO_CONTENT"),
        ({RESOURCE: f"{MODE}=everything"}, None, "NO_CONTENT"),
        ({"ADK_TELEMETRY_IGNORE_RUN_CONFIG": "1"}, "SPAN_AND_EVENT", "NO_CONTENT"),
    ],
)
async def test_precedence(telemetry, monkeypatch, environment, asked, expected):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    await Chat(agent("Hi", instruction="CANARY")).say(mode=asked)
    assert modes_of(telemetry) == {expected}
    # Only ADK's own telemetry carries the instruction.
    assert (b"CANARY" in telemetry.span_bytes) == ("SPAN" in expected)
    assert (b"CANARY" in telemetry.log_bytes) == ("EVENT" in expected)


async def test_no_content_sends_no_canary(telemetry):
    def act(text: str, tool_context: ToolContext):
        tool_context.state.update({"note": "CANARY", "escalation_reason": "CANARY is upset"})
        tool_context.actions.escalate = True
        return {"text": "CANARY"}

    root = agent(call("act", text="CANARY"), "CANARY", tools=[act], instruction="CANARY")
    await Chat(root).say("CANARY", config=RunConfig(), state_delta={"hook": "CANARY"})
    assert telemetry.all("escalation")
    assert b"CANARY" not in telemetry.bytes


async def test_a_workflow_is_stamped_throughout(telemetry):
    def prepare(node_input):
        return "prepared"

    workflow = Workflow(name="flow", edges=[("START", prepare, agent("Done"))])
    await Chat(workflow).say(mode="EVENT_ONLY")
    assert telemetry.all("invoke_agent helper")
    assert modes_of(telemetry) == {"EVENT_ONLY"}


async def test_a_sub_run_without_plugins_is_stamped(telemetry):
    tool = AgentTool(agent("Inner", name="inner"), include_plugins=False)
    await Chat(agent(call("inner", request="Go"), "Done", tools=[tool])).say(mode="SPAN_ONLY")
    assert telemetry.all("invoke_agent inner")
    assert modes_of(telemetry) == {"SPAN_ONLY"}


async def test_the_mode_stays_out_of_the_callers_own_work(telemetry):
    async for _ in Chat(agent("Hi")).stream(mode="SPAN_ONLY"):
        tracer.start_span("caller").end()
    tracer.start_span("caller").end()
    assert [dict(span.attributes) for span in telemetry.all("caller")] == [{}, {}]


async def test_logs_of_a_trace_that_is_sampled_out(telemetry):
    chat = Chat(agent("Hi", "Hi again"))
    await chat.say("EARLIER")
    telemetry.clear()
    with trace.use_span(trace.NonRecordingSpan(trace.SpanContext(1, 1, is_remote=True))):
        await chat.say("LATER", "EVENT_ONLY")
    assert not telemetry.spans
    assert modes_of(telemetry) == {"EVENT_ONLY"}
    assert b"LATER" in telemetry.log_bytes
    assert b"EARLIER" not in telemetry.log_bytes


@pytest.mark.parametrize("conventions", ["stable", "experimental"])
async def test_opting_in_does_not_export_earlier_runs(telemetry, conventions):
    def look_up(text: str):
        return {"text": text.lower()}

    turns = [call("look_up", text="EARLIER"), "EARLIER", call("look_up", text="LATER"), "Done"]
    chat = Chat(agent(*turns, tools=[look_up]))
    await chat.say("EARLIER question")
    asked = TelemetryConfig(
        capture_message_content="SPAN_AND_EVENT", genai_semconv_stability_opt_in=conventions
    )
    await chat.say("LATER question", config=RunConfig(telemetry=asked))

    assert b"earlier" not in telemetry.bytes.lower()
    # The tool's result reaches the logs only as part of the next request.
    assert b"LATER question" in telemetry.log_bytes
    assert b"later" in telemetry.log_bytes
    if conventions == "experimental":
        span = telemetry.all("generate_content scripted")[-1]
        assert len(json.loads(span.attributes["gen_ai.input.messages"])) == 3


async def test_a_late_result_does_not_export_the_run_that_waited(telemetry):
    def order(item: str):
        return {"status": "EARLIER"}

    def check():
        return {}

    turns = [call("order", item="EARLIER"), "EARLIER", call("check"), "Done"]
    chat = Chat(agent(*turns, tools=[LongRunningFunctionTool(order), check]))
    events = await chat.say("EARLIER")
    late = reply_to(events[0].get_function_calls()[0], {"status": "LATER"})
    await chat.say(late, "SPAN_AND_EVENT")
    assert b"LATER" in telemetry.log_bytes
    assert b"EARLIER" not in telemetry.bytes


async def test_thoughts_are_labelled_so_that_the_collector_can_remove_them(telemetry):
    asked = TelemetryConfig(
        capture_message_content="SPAN_ONLY", genai_semconv_stability_opt_in="experimental"
    )
    config = RunConfig(telemetry=asked)
    await Chat(agent(answer(types.Part(text="Hmm", thought=True), "Hi"))).say(config=config)
    (message,) = json.loads(telemetry.one("generate_content scripted")["gen_ai.output.messages"])
    assert [part["type"] for part in message["parts"]] == ["reasoning", "text"]
    assert "Hmm" not in telemetry.one("message agent")["gen_ai.output.messages"]
    assert config.telemetry is asked
