"""A real ADK agent on a scripted model that stays up. Its twin is ../ticket-agent.ts.

Each line of input is a run, `{user, text}`. Once that is exported, a line of output says how it
ended. The model looks the text up, and then fails if the text says so.
"""

import asyncio
import json
import sys

from agentcol import AgentcolPlugin, send_event
from google.adk.agents import LlmAgent, RunConfig
from google.adk.apps import App
from google.adk.models import BaseLlm, LlmResponse
from google.adk.runners import InMemoryRunner
from google.adk.telemetry import TelemetryConfig
from google.adk.telemetry.setup import maybe_set_otel_providers
from google.genai import types
from opentelemetry import _logs, trace


class ScriptedModel(BaseLlm):
    calls: int = 0

    async def generate_content_async(self, llm_request, stream=False):
        self.calls += 1
        last = llm_request.contents[-1].parts[0]
        if not last.function_response:
            part = types.Part.from_function_call(name="look_up", args={"text": last.text})
        elif "fail" in (found := last.function_response.response["found"]):
            raise ValueError(f"cannot answer {found}")
        else:
            part = types.Part(text=f"I found {found}")
        usage = {"prompt_token_count": 100, "candidates_token_count": 10}
        yield LlmResponse(
            content=types.ModelContent(part), finish_reason="STOP", usage_metadata=usage
        )


def look_up(text: str) -> dict:
    """Finds a ticket."""
    return {"found": text}


maybe_set_otel_providers()
model = ScriptedModel(model="gemini-2.5-flash")
agent = LlmAgent(name="tickets", model=model, instruction="Answer tickets.", tools=[look_up])
plugin = AgentcolPlugin(guard_budget=True, capture_on_failure=True, capture_on_demand=True)
runner = InMemoryRunner(app=App(name="desk", root_agent=agent, plugins=[plugin]))
runner.auto_create_session = True


async def run(user, text, mode=None):
    model.calls, error = 0, None
    try:
        async for event in runner.run_async(
            user_id=user,
            session_id=f"session-of-{user.partition('@')[0]}",
            new_message=types.UserContent(text),
            run_config=RunConfig(telemetry=TelemetryConfig(capture_message_content=mode)),
        ):
            error = event.error_code
    except ValueError:
        error = "ValueError"
    return {"model_calls": model.calls, "error": error}


for line in sys.stdin:
    order = json.loads(line)
    report = send_event(order["event"]) if "event" in order else asyncio.run(run(**order))
    trace.get_tracer_provider().force_flush()
    _logs.get_logger_provider().force_flush()
    print(json.dumps(report), flush=True)
