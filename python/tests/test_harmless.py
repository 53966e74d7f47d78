import asyncio
import gc
import json
import os
import socket
import subprocess
import sys
from contextlib import aclosing, suppress
from importlib.metadata import requires, version
from pathlib import Path

import pytest
from google.adk.tools import ToolContext
from scripted import Chat, agent, call

from agentcol import AgentcolPlugin, record_block, record_evaluation
from agentcol.run import Run
from agentcol.values import MAX_CONTENT_CHARS


class Unprintable:
    def __repr__(self):
        raise RuntimeError


def circular():
    value = {"name": "loop"}
    value["self"] = value
    return value


def nested(depth):
    return [nested(depth - 1)] if depth else []


@pytest.mark.parametrize(
    "make",
    [
        circular,
        Unprintable,
        lambda: nested(100),
        lambda: "x" * 5_000_000,
        lambda: list(range(100_000)),
        lambda: {str(key): "x" * 100 for key in range(10_000)},
        lambda: [10**30, float("nan"), "\ud83d", True],
        lambda: {1: b"\xff", (2, 3): {4}},
    ],
)
async def test_awkward_state(telemetry, make):
    def act(tool_context: ToolContext):
        tool_context.state["current_step"] = make()
        return {}

    events = await Chat(agent(call("act"), "Done", tools=[act])).say(mode="SPAN_ONLY")
    assert events[-1].content.parts[0].text == "Done"
    delta = telemetry.one("state_change")["agentcol.state.delta"]
    assert "current_step" in json.loads(delta, parse_constant=pytest.fail)
    assert len(delta) < len(telemetry.span_bytes) < 2 * MAX_CONTENT_CHARS


async def test_the_agents_own_error_passes_through(telemetry):
    error = LookupError("mine")

    def act():
        raise error

    with pytest.raises(LookupError) as raised:
        await Chat(agent(call("act"), tools=[act])).say()
    assert raised.value is error
    assert telemetry.one("execute_tool act")["error.type"] == "LookupError"


async def test_broken_telemetry_changes_no_result(sdk, monkeypatch, caplog):
    def act(tool_context: ToolContext):
        record_evaluation("score", 1)
        tool_context.state["step"] = 1
        return {"ok": True}

    async def results(plugins):
        events = await Chat(agent(call("act"), "Done", tools=[act]), plugins).say()
        return [(event.content.parts[0].text, event.actions) for event in events]

    expected = await results([])
    for name in ("actions._tracer", "processors._stamp", "tools.adk_private"):
        with monkeypatch.context() as patch:
            patch.setattr(f"agentcol.{name}", None)
            caplog.clear()
            assert await results([AgentcolPlugin()]) == expected
            assert "Telemetry failure" in caplog.text


async def test_no_run_is_kept_however_it_ends(telemetry, schema, caplog):
    # Captured log records would hold the failed run's stack frames.
    caplog.set_level("CRITICAL", "google_adk")
    caplog.set_level("DEBUG", "agentcol")
    plugin = AgentcolPlugin()
    started = asyncio.Event()

    async def hang():
        started.set()
        await asyncio.Event().wait()

    def live_runs():
        gc.collect()
        return sum(type(value) is Run for value in gc.get_objects())

    async def end_in_every_way():
        await Chat(agent("Hi"), [plugin]).say()
        with suppress(TimeoutError):
            await Chat(agent(TimeoutError()), [plugin]).say()
        async with aclosing(Chat(agent(call("hang"), tools=[hang]), [plugin]).stream()) as events:
            await anext(events)
        started.clear()
        task = asyncio.create_task(Chat(agent(call("hang"), tools=[hang]), [plugin]).say())
        await started.wait()
        assert live_runs() > before
        task.cancel()
        await asyncio.wait([task])

    before = live_runs()
    await asyncio.create_task(end_in_every_way())
    await asyncio.sleep(0)
    telemetry.clear()
    assert live_runs() <= before


@pytest.mark.parametrize("has_exporter", [False, True], ids=["no SDK", "dead collector"])
def test_the_example_without_a_collector(has_exporter):
    example = Path(__file__).parents[2] / "examples" / "python" / "refunds.py"
    # A port that is ours but not listening refuses every connection.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        exporter = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}",
            "OTEL_EXPORTER_OTLP_TIMEOUT": "1",
        }
        environment = {**os.environ, **(exporter if has_exporter else {})}
        result = subprocess.run(
            [sys.executable, example], env=environment, capture_output=True, text=True, check=True
        )
    assert result.stdout.count("refund_agent:") == 3
    assert "not recorded" not in result.stderr


@pytest.mark.parametrize("renamed", ["module", "key", "method", "module,method"])
def test_the_agent_runs_with_one_warning_when_adk_renames_what_is_private(renamed):
    script = Path(__file__).with_name("renamed_adk.py")
    result = subprocess.run(
        [sys.executable, script, renamed], capture_output=True, text=True, check=True
    )
    assert json.loads(result.stdout) == {
        "answers": ["Done", "Done"],
        "tool_spans": 2,
        "leaks": 0,
        "thoughts": "reasoning",
    }
    assert result.stderr.count("agentcol") == 1
    assert "has renamed" in result.stderr


def test_the_sdk_under_test_is_the_newest_that_adk_allows():
    assert f"<={version('opentelemetry-sdk')}" in next(
        need for need in requires("google-adk") if need.startswith("opentelemetry-sdk")
    )


def test_recording_outside_a_run_does_nothing(telemetry):
    record_block("policy")
    assert not telemetry.spans


def test_one_string_is_not_a_list_of_keys():
    with pytest.raises(TypeError, match=r"\['amount'\]"):
        AgentcolPlugin(track_state="amount")
