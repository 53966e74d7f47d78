"""The budget guard and `send_event`."""

import json

import pytest
from google.adk.agents import LoopAgent
from google.adk.events import Event
from google.adk.tools import AgentTool
from google.adk.workflow import Workflow
from opentelemetry import trace
from scripted import MODE, OUTCOME, Chat, agent, call
from stand_in import listed

from agentcol import AgentcolPlugin, send_event

EVENT = {"agent_id": "a", "event_type": "llm_call", "model": "m", "input_tokens": 5}


def guarded(root, **options):
    return Chat(root, [AgentcolPlugin(guard_budget=True)], **options)


async def is_refused(name="helper", tenant="", **options):
    root = agent("Hi", name=name)
    tracer = trace.get_tracer("application")
    with tracer.start_as_current_span("request", attributes={"tenant.id": tenant}):
        (event,) = await guarded(root, **options).say()
    assert (event.error_code == "AGENT_PAUSED") == (root.model.turns == ["Hi"])
    return event.error_code == "AGENT_PAUSED"


@pytest.mark.parametrize(
    ("scope", "option"),
    [("agent", "name"), ("session", "session"), ("user", "user"), ("label.tenant", "tenant")],
)
async def test_a_pause_stops_only_whom_it_names(telemetry, collector, schema, scope, option):
    pauses = [listed(scope, "spender", reason="budget_exceeded")]
    await collector.lists(pauses=pauses, labels={"tenant": ["tenant.id"]})
    assert await is_refused(**{option: "spender"})
    assert not await is_refused(**{option: "other"})
    blocked = telemetry.one("model_call scripted")
    assert (blocked[OUTCOME], blocked["agentcol.policy.name"]) == ("blocked", "budget")
    assert blocked["agentcol.reason.code"] == "budget_exceeded"

    await collector.lists(pauses=[])
    assert not await is_refused(**{option: "spender"})
    assert not any("list=false" in request.path for request in collector.requests)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
async def test_a_pause_ends_a_loop_without_an_escalation(telemetry, collector):
    await collector.lists(pauses=[listed("agent", "loop", reason="paused_by_operator")])
    loop = LoopAgent(name="loop", max_iterations=5, sub_agents=[agent()])
    assert [event.error_code for event in await guarded(loop).say()] == ["AGENT_PAUSED"]
    assert not telemetry.all("escalation") + telemetry.all("message agent")


async def test_a_pause_of_the_session_reaches_an_agent_tool(telemetry, collector):
    async def pause(**arguments):
        await collector.lists(pauses=[listed("session", "session", reason="paused_by_operator")])

    inner = agent("Inner", name="inner")
    tools = [AgentTool(inner)]
    await guarded(agent(call("inner", request="Go"), tools=tools, before_tool_callback=pause)).say()
    assert inner.model.turns == ["Inner"]


async def test_a_pause_ends_a_cycle_in_a_workflow(telemetry, collector, schema):
    await collector.lists(pauses=[listed("agent", "helper", reason="paused_by_operator")])
    rounds = []

    def review():
        rounds.append(1)
        return Event(route="again" if len(rounds) < 5 else "done")

    writer = agent()
    edges = [("START", writer, review), (review, {"again": writer})]
    events = await guarded(Workflow(name="flow", edges=edges)).say()
    codes = [event.error_code for event in events if event.error_code]
    assert codes == ["AGENT_PAUSED", "AGENT_PAUSED", "INVOCATION_ABORTED"]
    assert len(rounds) == 1
    assert all(span.status.is_ok for span in telemetry.spans)


async def test_a_run_that_is_sampled_out_is_guarded(telemetry, collector):
    await collector.lists(pauses=[listed("user", "user", reason="budget_exceeded")])
    with trace.use_span(trace.NonRecordingSpan(trace.SpanContext(1, 1, is_remote=True))):
        assert await is_refused()
    assert not telemetry.spans


@pytest.mark.parametrize("unsettled", [{"redacted": True}, {}], ids=["redacted", "truncated"])
async def test_the_collector_is_asked_when_the_list_does_not_settle_it(collector, unsettled):
    pauses = [listed("user", "unknowable", reason="budget_exceeded", **unsettled)]
    collector.answer = lambda request: (
        200,
        {"paused": "user=ann%40" in request.path, "pauses": pauses, "truncated": not unsettled},
    )
    assert await is_refused(user="ann@example.com")
    assert not await is_refused(user="bob@example.com")


@pytest.mark.parametrize("answer", [(None, None), (401, {}), (200, []), (200, {"pauses": [1]})])
async def test_the_agent_goes_on_without_an_answer(collector, caplog, answer):
    collector.answer = lambda request: answer
    assert not await is_refused()
    assert not await is_refused()
    assert caplog.text.count("GET /budget failed") == 1


async def test_nothing_is_polled_unless_the_code_opts_in(collector):
    await Chat(agent("Hi"), [AgentcolPlugin(capture_on_failure=True)]).say()
    assert collector.requests == []


def test_send_event_retries_once_under_the_same_key(collector, monkeypatch):
    monkeypatch.delenv("AGENTCOL_HTTP_ENDPOINT")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", f"{collector.url}/otel/v1/traces")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "authorization=Bearer%20key")
    collector.answer = lambda _: (503 if len(collector.requests) == 1 else 200, {"ok": True})

    assert send_event(EVENT) == {"ok": True}
    first, second = collector.requests
    assert first.headers["idempotency-key"] == second.headers["idempotency-key"]
    assert (second.path, second.headers["authorization"]) == ("/otel/events", "Bearer key")
    assert json.loads(second.body).items() >= EVENT.items()


async def test_send_event_sends_metadata_as_the_mode_allows(collector, sdk):
    metadata = {"run_id": 7, "error": "CANARY", "note": {"text": "CANARY"}, "temp:key": "SECRET"}

    def report():
        return send_event({**EVENT, "metadata": metadata, "prompt": "SECRET"})

    report()
    await Chat(agent(call("report"), "Done", tools=[report])).say(mode="SPAN_ONLY")
    assert [json.loads(request.body)["metadata"] for request in collector.requests] == [
        {"run_id": "7", "error": True, MODE: "NO_CONTENT"},
        {"run_id": "7", "error": "CANARY", "note": {"text": "CANARY"}, MODE: "SPAN_ONLY"},
    ]
    assert not any(b"SECRET" in request.body for request in collector.requests)


def test_send_event_reports_a_failure_and_never_raises(collector):
    collector.answer = lambda _: (400, {"message": "agent_id is required"})
    assert "agent_id is required" in send_event({})["error"]
    assert len(collector.requests) == 1
    collector.answer = lambda _: (None, None)
    for event in (EVENT, None, {"model": object()}):
        assert send_event(event).items() >= {"ok": False, "paused": False}.items()
