"""Capture on failure and on demand."""

import asyncio
import json
from contextlib import suppress

import pytest
from google.adk.models import LlmResponse
from google.adk.tools import AgentTool, ToolContext
from google.adk.workflow import Workflow
from google.genai import types
from opentelemetry import trace
from scripted import Chat, agent, answer, call
from stand_in import listed

from agentcol import AgentcolPlugin, held, record_block
from agentcol.held import HeldContent

pytestmark = pytest.mark.usefixtures("schema")
TRIGGER = "agentcol.capture.trigger"
ON = {"mode": "SPAN_ONLY", "remaining_ms": 60_000}


def look(text: str):
    return {"found": text.lower()}


def carried(telemetry):
    """The content that was sent, by the name of its action's span and its key."""
    names = {span.context.span_id: span.name for span in telemetry.spans}
    content = {}
    for span in telemetry.spans:
        for key, text in span.attributes.items() if TRIGGER in span.attributes else ():
            content.setdefault((names[span.parent.span_id], key), []).append(text)
    return content


def triggers(telemetry):
    return {span.attributes[TRIGGER] for span in telemetry.all("content")}


def holding(root):
    return Chat(root, [AgentcolPlugin(capture_on_failure=True)])


async def test_a_good_run_sends_and_keeps_nothing_though_a_tool_failed(telemetry):
    def flaky(text: str):
        raise ValueError(f'no {text}\n  File "{text}", line 1, in x')

    def recover(**arguments):
        return {"status": "CANARY"}

    turns = [call("flaky", text="CANARY"), "CANARY"]
    root = agent(*turns, tools=[flaky], on_tool_error_callback=recover, instruction="CANARY")
    await holding(root).say("CANARY")
    assert telemetry.one("execute_tool flaky")["error.type"] == "ValueError"
    assert b"CANARY" not in telemetry.bytes
    assert HeldContent._size_of_all == 0


async def test_a_failing_run_sends_its_own_content_and_none_of_the_run_before(telemetry):
    turns = ["EARLIER", call("look", text="LATER"), ValueError("no luck")]
    chat = holding(agent(*turns, tools=[look], instruction="Be kind"))
    await chat.say("EARLIER")
    with pytest.raises(ValueError, match="no luck"):
        await chat.say("Question", state_delta={"note": "noted", "temp:key": "SECRET"})

    assert b"EARLIER" not in telemetry.bytes
    assert b"SECRET" not in telemetry.bytes
    assert triggers(telemetry) == {"error"}
    content, model = carried(telemetry), "generate_content scripted"
    assert "Question" in content["message user", "gen_ai.input.messages"][0]
    assert content["state_change", "agentcol.state.delta"] == ['{"note":"noted"}']
    assert content["execute_tool look", "gen_ai.tool.call.arguments"] == ['{"text":"LATER"}']
    assert content["execute_tool look", "gen_ai.tool.call.result"] == ['{"found":"later"}']
    assert "Be kind" in content[model, "gen_ai.system_instructions"][0]
    inputs = [json.loads(text) for text in content[model, "gen_ai.input.messages"]]
    assert [[message["role"] for message in each] for each in inputs] == [["user"], ["tool"]]
    assert "tool_call" in content[model, "gen_ai.output.messages"][0]
    assert content[model, "exception.message"] == ["no luck"]


def escalate(tool_context: ToolContext):
    tool_context.actions.escalate = True
    return {}


def refuse(**arguments):
    return {"status": "refused"}


def refuse_model(**arguments):
    record_block("topic", "off topic, it seems")
    return answer("No")


def crash(node_input):
    raise KeyError


@pytest.mark.parametrize(
    ("make", "trigger"),
    [
        (lambda: agent(call("escalate"), "Done", tools=[escalate]), "escalation"),
        (lambda: agent(call("look"), "Done", tools=[look], before_tool_callback=refuse), "blocked"),
        (lambda: agent(before_model_callback=refuse_model), "blocked"),
        (lambda: agent(before_agent_callback=lambda **_: types.ModelContent("No")), "blocked"),
        (lambda: agent(LlmResponse(error_code="SAFETY", error_message="Not that")), "error"),
        (lambda: Workflow(name="flow", edges=[("START", agent("Hi"), crash)]), "error"),
    ],
)
async def test_each_way_to_go_wrong_sends_the_question(telemetry, make, trigger):
    with suppress(KeyError):
        await holding(make()).say("Question")
    assert triggers(telemetry) == {trigger}
    assert "Question" in carried(telemetry)["message user", "gen_ai.input.messages"][0]


async def test_a_stream_that_breaks_off_sends_its_chunks(telemetry):
    class Breaking(list):
        def __iter__(self):
            yield answer("Half a", partial=True)
            raise TimeoutError

    with suppress(TimeoutError):
        await holding(agent(Breaking())).say()
    assert "Half a" in carried(telemetry)["generate_content scripted", "gen_ai.output.messages"][0]


async def test_an_agent_tools_content_goes_with_its_caller(telemetry):
    tools = [AgentTool(agent("GOOD", "BAD", name="inner"))]
    ask = call("inner", request="Go")
    chat = holding(agent(ask, "Done", ask, TimeoutError(), tools=tools))
    await chat.say()
    with suppress(TimeoutError):
        await chat.say()
    assert b"GOOD" not in telemetry.bytes
    assert "BAD" in carried(telemetry)["message agent", "gen_ai.output.messages"][0]


@pytest.mark.parametrize("how", ["RunConfig", "lock"])
async def test_no_content_wins_even_over_an_errors_text(telemetry, collector, monkeypatch, how):
    await collector.lists(captures=[listed("user", "user", **ON)])
    if how == "lock":
        monkeypatch.setenv("ADK_TELEMETRY_IGNORE_RUN_CONFIG", "1")
    plugin = AgentcolPlugin(capture_on_failure=True, capture_on_demand=True)
    tools = [AgentTool(agent("CANARY", name="inner"))]
    chat = Chat(agent(call("inner", request="CANARY"), ValueError("CANARY"), tools=tools), [plugin])
    with pytest.raises(ValueError, match="CANARY"):
        await chat.say("CANARY", "NO_CONTENT" if how == "RunConfig" else None)
    assert b"CANARY" not in telemetry.bytes
    assert b"scripted.py" in telemetry.bytes


async def test_a_long_run_keeps_its_newest_content(sdk, monkeypatch, caplog):
    sdk.clear()
    monkeypatch.setattr(held, "MAX_OF_RUN", 20_000)
    turns = [call("look", text=f"<{turn}>") for turn in range(20)]
    with suppress(TimeoutError):
        await holding(agent(*turns, TimeoutError(), tools=[look])).say()
    assert b"<19>" in sdk.bytes
    assert b"<0>" not in sdk.bytes
    assert "had no room" in caplog.text


async def test_all_runs_together_are_bounded(sdk, monkeypatch):
    monkeypatch.setattr(held, "MAX_OF_PROCESS", 20_000)
    streams = [holding(agent(call("look", text="x"), tools=[look])).stream() for _ in range(20)]
    for stream in streams:
        await anext(stream)
    assert 15_000 < HeldContent._size_of_all <= 20_000
    for stream in streams:
        await stream.aclose()
    assert HeldContent._size_of_all == 0


async def is_captured(telemetry, name="helper", tenant="", opts_in=True, **options):
    telemetry.clear()
    plugin = AgentcolPlugin(capture_on_demand=opts_in, guard_budget=True)
    tracer = trace.get_tracer("application")
    with tracer.start_as_current_span("request", attributes={"tenant.id": tenant}):
        await Chat(agent("ANSWER", name=name), [plugin], **options).say("QUESTION")
    assert (b"QUESTION" in telemetry.bytes) == (b"ANSWER" in telemetry.bytes)
    return b"ANSWER" in telemetry.bytes


@pytest.mark.parametrize(
    ("scope", "option"),
    [("agent", "name"), ("session", "session"), ("user", "user"), ("label.tenant", "tenant")],
)
async def test_a_capture_touches_only_whom_it_names(telemetry, collector, scope, option):
    await collector.lists(captures=[listed(scope, "named", **ON)], labels={"tenant": ["tenant.id"]})
    assert await is_captured(telemetry, **{option: "named"})
    assert triggers(telemetry) == {"demand"}
    assert not any(span.events for span in telemetry.all("content"))
    assert not await is_captured(telemetry, **{option: "other"})
    assert not await is_captured(telemetry, **{option: "named"}, opts_in=False)


async def test_the_collector_is_asked_once_about_a_redacted_id(telemetry, collector):
    captures = [listed("user", "unknowable", redacted=True, **ON)]
    collector.answer = lambda request: (
        200,
        {"captures": [] if "bob" in request.path else captures},
    )
    for _ in range(2):
        assert await is_captured(telemetry, user="ann@example.com")
        assert not await is_captured(telemetry, user="bob@example.com")
    assert sum("list=false" in request.path for request in collector.requests) <= 2


async def test_a_capture_starts_and_ends_within_a_run(telemetry, collector):
    async def switch(text: str):
        remaining_ms = 60_000 if text == "on" else 0
        await collector.lists(
            captures=[listed("user", "user", **ON | {"remaining_ms": remaining_ms})]
        )

    steps = [
        ("look", "BEFORE"),
        ("switch", "on"),
        ("look", "DURING"),
        ("switch", "off"),
        ("look", "AFTER"),
    ]
    turns = [call(name, text=text) for name, text in steps]
    plugin = AgentcolPlugin(capture_on_demand=True)
    await Chat(agent(*turns, "Done", tools=[look, switch]), [plugin]).say()
    sent = [word for word in (b"before", b"during", b"after") if word in telemetry.bytes.lower()]
    assert sent == [b"during"]


@pytest.mark.parametrize(("user", "is_later"), [("bob", False), ("user", True)])
async def test_a_failure_sends_no_good_run_of_another_user_or_a_later_time(
    telemetry, user, is_later
):
    plugins, has_failed, tasks = [AgentcolPlugin(capture_on_failure=True)], asyncio.Event(), []

    async def serve():
        if is_later:
            await has_failed.wait()
        await Chat(agent("Fine", name="other"), plugins, user=user).say("GOOD")

    async def start_worker():
        tasks.append(asyncio.create_task(serve()))
        if not is_later:
            await tasks[0]

    with pytest.raises(ValueError, match="broken"):
        root = agent(call("start_worker"), ValueError("broken"), tools=[start_worker])
        await Chat(root, plugins).say("FAILED")
    has_failed.set()
    await tasks[0]
    assert b"FAILED" in telemetry.bytes
    assert b"GOOD" not in telemetry.bytes


async def test_a_run_that_its_caller_aborts_sends_no_content(telemetry):
    signal = asyncio.Event()

    async def wait():
        signal.set()
        await asyncio.Future()

    chat = Chat(agent(call("wait"), tools=[wait]), [AgentcolPlugin(capture_on_failure=True)])
    await chat.say("CANARY", abort_signal=signal)
    assert b"CANARY" not in telemetry.bytes
