import json
import re
from pathlib import Path

import pytest
from fastapi.openapi.models import HTTPBearer
from google.adk.agents import BaseAgent, LiveRequestQueue, RunConfig
from google.adk.agents.run_config import StreamingMode
from google.adk.auth import AuthConfig
from google.adk.events import Event
from google.adk.models import LlmResponse
from google.adk.plugins import BasePlugin
from google.adk.tools import FunctionTool, LongRunningFunctionTool, ToolContext, exit_loop
from google.adk.workflow import JoinNode, Workflow
from google.genai import types
from opentelemetry import trace
from scripted import MODE, OUTCOME, Chat, agent, answer, call, reply_to

from agentcol import AgentcolPlugin, conventions, record_block, record_evaluation

pytestmark = pytest.mark.usefixtures("schema")
POLICY = "agentcol.policy.name"
REASON = "agentcol.reason.code"
CALL_ID = "gen_ai.tool.call.id"
WAITS_FOR = "agentcol.action.waits_for"


def refund(amount: int):
    return {"refunded": amount}


def outcomes(telemetry):
    return {
        span.name: span.attributes[OUTCOME]
        for span in telemetry.spans
        if OUTCOME in span.attributes
    }


def test_every_name_is_in_the_collectors_vocabulary():
    vocabulary = (Path(__file__).parents[2] / "src" / "conventions.ts").read_text()
    names = {
        value for name, value in vars(conventions).items() if re.fullmatch("[A-Z][A-Z_]+", name)
    }
    assert len(names) > 30
    # The collector takes two from the package of semantic conventions, and never sees ADK's.
    others = {"error.type", "exception.message", "AGENT_PAUSED", "adk_request_credential"}
    assert names - set(re.findall(r"'([\w.:]+)'", vocabulary)) == others


async def test_a_plain_run(telemetry):
    events = await Chat(agent(call("refund", amount=5), "Done", tools=[refund])).say()
    actions = [span for span in telemetry.spans if span.instrumentation_scope.name == "agentcol"]
    assert [span.name for span in actions] == ["message user", "message agent"]
    assert actions[1].parent == telemetry.all("invoke_agent helper")[0].context
    assert outcomes(telemetry) == {}
    for span in telemetry.spans:
        assert span.attributes["agentcol.invocation.id"] == events[0].invocation_id
        assert span.attributes["gen_ai.conversation.id"] == "session"
        assert span.attributes["user.id"] == "user"


async def test_state_artifact_escalation_and_evaluation(telemetry):
    async def act(tool_context: ToolContext):
        tool_context.state.update(
            {
                "amount": 150,
                "pending_signals": ["signed"],
                "note": {"text": "hello", "temp:inner": "TEMPORARY"},
                "temp:scratch": "TEMPORARY",
                "escalation_reason": "high_value_refund",
            }
        )
        await tool_context.save_artifact("receipt.txt", types.Part(text="receipt"))
        tool_context.actions.escalate = tool_context.actions.skip_summarization = True
        record_evaluation("helpfulness", 1, label="good", explanation="Polite")
        return {}

    plugin = AgentcolPlugin(track_state=["amount", "pending_signals", "temp:scratch"])
    await Chat(agent(call("act"), tools=[act]), [plugin]).say(mode="SPAN_ONLY")

    state = telemetry.one("state_change")
    assert state["agentcol.state.keys"] == (
        "amount",
        "pending_signals",
        "note",
        "escalation_reason",
    )
    assert {key: value for key, value in state.items() if ".tracked." in key} == {
        "agentcol.state.tracked.amount": 150,
        "agentcol.state.tracked.pending_signals": ("signed",),
    }
    assert json.loads(state["agentcol.state.delta"])["note"] == {"text": "hello"}
    assert b"TEMPORARY" not in telemetry.bytes
    assert telemetry.one("artifact")["agentcol.artifact.names"] == ("receipt.txt",)
    assert telemetry.one("artifact")["agentcol.artifact.versions"] == (0,)
    assert telemetry.one("escalation")[REASON] == "high_value_refund"
    assert telemetry.one("execute_tool act")["agentcol.tool.skip_summarization"] is True
    evaluation = telemetry.one("evaluation helpfulness")
    assert evaluation["gen_ai.evaluation.score.value"] == 1.0
    assert evaluation["gen_ai.evaluation.explanation"] == "Polite"


async def test_leaving_a_loop_is_no_escalation(telemetry):
    events = await Chat(agent(call("exit_loop"), tools=[exit_loop])).say()
    assert events[-1].actions.escalate
    assert not telemetry.all("escalation")


async def test_a_handoff(telemetry):
    root = agent(call("transfer_to_agent", agent_name="it"), sub_agents=[agent("Hi", name="it")])
    await Chat(root).say()
    handoff, tool = telemetry.one("handoff it"), telemetry.one("execute_tool transfer_to_agent")
    assert handoff["gen_ai.agent.name"] == "helper"
    assert handoff["gen_ai.transfer.target.name"] == "it"
    assert handoff[CALL_ID] == tool[CALL_ID]
    assert tool["agentcol.tool.hands_off"] is True
    assert telemetry.one("message agent")["gen_ai.agent.name"] == "it"
    assert outcomes(telemetry) == {}


async def test_arguments_without_content(telemetry):
    turns = [call("refund", amount=amount) for amount in (5, 5, 6)]
    chat = Chat(agent(*turns, "Done", turns[0], "Done", tools=[refund]))
    await chat.say()
    await chat.say()
    calls = [span.attributes for span in telemetry.all("execute_tool refund")]
    assert calls[0]["agentcol.tool.arguments.types"] == ("amount:number",)
    first, same, other, next_run = (tool["agentcol.tool.arguments.fingerprint"] for tool in calls)
    assert first == same
    assert len({first, other, next_run}) == 3
    # No row of digits is long enough to be masked as a card number.
    assert {(len(one), one[8]) for one in (first, other, next_run)} == {(16, "f")}


async def test_a_failed_tool_whose_error_is_answered(telemetry):
    def charge():
        raise PermissionError("declined")

    tools = [LongRunningFunctionTool(charge)]
    root = agent(call("charge"), "Sorry", tools=tools, on_tool_error_callback=lambda **_: {"a": 1})
    await Chat(root).say()
    (span,) = telemetry.all("execute_tool charge")
    assert not span.status.is_ok
    assert span.attributes["error.type"] == "PermissionError"
    assert span.attributes[OUTCOME] == "error"


async def test_a_failed_model_call_is_not_taken_for_a_blocked_one(telemetry):
    await Chat(agent(TimeoutError(), on_model_error_callback=lambda **_: answer("Later"))).say()
    assert telemetry.one("generate_content scripted")["error.type"] == "TimeoutError"
    assert outcomes(telemetry) == {}


async def test_a_refusal(telemetry):
    await Chat(agent(LlmResponse(error_code="SAFETY", finish_reason="SAFETY"))).say()
    assert telemetry.one("error")["error.type"] == "SAFETY"


async def test_a_stream_is_one_message(telemetry):
    chunks = [answer(text, partial=True, finish_reason=None) for text in ("H", "i")]
    config = RunConfig(streaming_mode=StreamingMode.SSE)
    await Chat(agent([*chunks, answer("Hi")])).say(config=config)
    assert len(telemetry.all("message agent")) == 1
    assert telemetry.one("generate_content scripted")["gen_ai.response.time_to_first_chunk"] > 0


GUARDS = [
    ("before_tool_callback", {"error": "No"}, "execute_tool refund"),
    ("before_model_callback", answer("No"), "model_call scripted"),
    ("before_agent_callback", types.ModelContent("No"), "invoke_agent helper"),
]


@pytest.mark.parametrize(("callback", "override", "name"), GUARDS)
async def test_an_override_is_blocked(telemetry, callback, override, name):
    guard = {callback: lambda **_: override}
    await Chat(agent(call("refund", amount=5), "Done", tools=[refund], **guard)).say()
    assert outcomes(telemetry) == {name: "blocked"}
    assert telemetry.one(name)[POLICY] == callback


@pytest.mark.parametrize(
    ("callbacks", "expected"),
    [
        ({"before_agent_callback": lambda **_: types.ModelContent("No")}, ["invoke_agent team"]),
        (
            {
                "before_agent_callback": lambda callback_context: callback_context.state.update(
                    {"a": 1}
                )
            },
            [],
        ),
        ({"after_agent_callback": lambda **_: types.ModelContent("Bye")}, []),
    ],
)
async def test_an_override_of_an_agent_without_a_model(telemetry, callbacks, expected):
    class Scripted(BaseAgent):
        async def _run_async_impl(self, ctx):
            yield Event(author=self.name, content=types.ModelContent("Hi"))

    await Chat(Scripted(name="team", **callbacks)).say()
    assert outcomes(telemetry) == dict.fromkeys(expected, "blocked")


@pytest.mark.parametrize("reason", ["over_limit", "That is too much"])
@pytest.mark.parametrize(
    ("callback", "override", "name"),
    [*GUARDS, ("before_run_callback", types.ModelContent("No"), "agent helper")],
)
async def test_a_guard_names_its_policy(telemetry, callback, override, name, reason):
    async def block(**_):
        record_block("refund_limit", reason)
        return override

    guard = BasePlugin("guard")
    setattr(guard, callback, block)
    root = agent(call("refund", amount=5), "Done", tools=[refund])
    await Chat(root, [AgentcolPlugin(), guard]).say(mode="SPAN_ONLY")
    run = {telemetry.spans[-1].name: "blocked"} if callback == "before_run_callback" else {}
    assert outcomes(telemetry) == {name: "blocked", **run}
    assert telemetry.one(name)[POLICY] == "refund_limit"
    assert telemetry.one(name)["agentcol.reason.text" if " " in reason else REASON] == reason


async def test_a_long_running_tool_and_the_webhook_that_resumes_it(telemetry):
    def order():
        return None

    chat = Chat(agent(call("order"), "Delivered", tools=[LongRunningFunctionTool(order)]))
    (request,) = (await chat.say())[0].get_function_calls()
    await chat.say(reply_to(request, {"ok": True}), state_delta={"current_step": "delivered"})
    tool = telemetry.one("execute_tool order")
    assert (tool[OUTCOME], tool[WAITS_FOR]) == ("pending", "long_running")
    assert telemetry.one("tool_result order")[CALL_ID] == tool[CALL_ID] == request.id
    assert telemetry.one("state_change")["agentcol.state.tracked.current_step"] == "delivered"


def request_in(events, name):
    return next(c for event in events for c in event.get_function_calls() if c.name == name)


@pytest.mark.parametrize(("confirmed", "outcome"), [(True, None), (False, "blocked")])
async def test_a_confirmation(telemetry, confirmed, outcome):
    tool = FunctionTool(refund, require_confirmation=True)
    chat = Chat(agent(call("refund", amount=500), "Done", tools=[tool]))
    request = request_in(await chat.say(), "adk_request_confirmation")
    await chat.say(reply_to(request, {"confirmed": confirmed}))
    asked, resumed = (span.attributes for span in telemetry.all("execute_tool refund"))
    assert (asked[OUTCOME], asked[WAITS_FOR]) == ("pending", "confirmation")
    assert telemetry.one("tool_result refund")[CALL_ID] == asked[CALL_ID]
    assert resumed.get(OUTCOME) == outcome


async def test_authentication_sends_no_credential(telemetry):
    config = AuthConfig(auth_scheme=HTTPBearer())

    def read_mail(tool_context: ToolContext):
        if not tool_context.get_auth_response(config):
            tool_context.request_credential(config)
        return {"mail": 0}

    chat = Chat(agent(call("read_mail"), "Done", "Done", tools=[read_mail]))
    request = request_in(await chat.say(mode="SPAN_AND_EVENT"), "adk_request_credential")
    credential = {
        "authType": "http",
        "http": {"scheme": "bearer", "credentials": {"token": "CANARY"}},
    }
    granted = {**request.args["authConfig"], "exchangedAuthCredential": credential}
    await chat.say(reply_to(request, granted), "SPAN_AND_EVENT")
    asked = telemetry.all("execute_tool read_mail")[0].attributes
    assert (asked[OUTCOME], asked[WAITS_FOR]) == ("pending", "authentication")
    assert telemetry.one("tool_result read_mail")[CALL_ID] == asked[CALL_ID]
    assert b"CANARY" not in telemetry.bytes


async def test_a_workflows_branches_and_nodes_keep_their_authors(telemetry):
    def model(ctx):
        ctx.state["current_step"] = "modelled"
        return "Go"

    free = agent("Hi", name="free")
    guarded = agent(name="guarded", before_model_callback=lambda **_: answer("No"))
    edges = [("START", model, (free, guarded), JoinNode(name="join"))]
    await Chat(Workflow(name="flow", edges=edges)).say()
    assert outcomes(telemetry) == {"model_call scripted": "blocked"}
    assert telemetry.one("model_call scripted")["gen_ai.agent.name"] == "guarded"
    assert telemetry.one("state_change")["agentcol.state.tracked.current_step"] == "modelled"
    authors = [span.attributes["gen_ai.agent.name"] for span in telemetry.all("message agent")]
    assert sorted(authors) == ["free", "guarded"]


async def test_a_live_run(telemetry):
    class Voice(BaseAgent):
        async def _run_live_impl(self, ctx):
            yield Event(author=self.name, content=types.ModelContent("Hi"))

    with trace.get_tracer("application").start_as_current_span("caller"):
        async for _ in Chat(Voice(name="voice")).runner.run_live(
            user_id="user", session_id="session", live_request_queue=LiveRequestQueue()
        ):
            pass
    assert telemetry.one("message agent")[MODE] == "NO_CONTENT"
    assert telemetry.one("invoke_agent voice")[MODE] == "NO_CONTENT"
    assert dict(telemetry.one("caller")) == {}
