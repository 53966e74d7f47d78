"""Real ADK agents on a scripted model."""

import asyncio
from contextlib import aclosing

from google.adk.agents import LlmAgent, RunConfig
from google.adk.apps import App
from google.adk.models import BaseLlm, LlmResponse
from google.adk.runners import InMemoryRunner
from google.adk.telemetry import TelemetryConfig
from google.genai import types

from agentcol import AgentcolPlugin

MODES = ["NO_CONTENT", "SPAN_ONLY", "EVENT_ONLY", "SPAN_AND_EVENT"]
MODE = "agentcol.capture.mode"
OUTCOME = "agentcol.action.outcome"


def call(name, **arguments):
    return types.Part.from_function_call(name=name, args=arguments)


def answer(*parts, **fields):
    parts = [types.Part(text=part) if isinstance(part, str) else part for part in parts]
    fields = {"finish_reason": types.FinishReason.STOP, **fields}
    return LlmResponse(content=types.Content(role="model", parts=parts), **fields)


def reply_to(function_call, response):
    fields = {"id": function_call.id, "name": function_call.name, "response": response}
    return types.Part(function_response=types.FunctionResponse(**fields))


class ScriptedModel(BaseLlm):
    """A turn is a text, a part, a response, a list of chunks, or an error to raise."""

    model: str = "scripted"
    turns: list

    async def generate_content_async(self, llm_request, stream=False):
        await asyncio.sleep(0)
        turn = self.turns.pop(0)
        if isinstance(turn, Exception):
            raise turn
        for chunk in turn if isinstance(turn, list) else [turn]:
            yield chunk if isinstance(chunk, LlmResponse) else answer(chunk)


def agent(*turns, name="helper", **options):
    return LlmAgent(name=name, model=ScriptedModel(turns=list(turns)), **options)


class Chat:
    def __init__(self, root, plugins=None, session="session", user="user"):
        plugins = [AgentcolPlugin()] if plugins is None else plugins
        self.runner = InMemoryRunner(app=App(name="app", root_agent=root, plugins=plugins))
        self.runner.auto_create_session = True
        self.session, self.user = session, user

    def stream(self, message="Hello", mode=None, config=None, **options):
        config = config or RunConfig(telemetry=TelemetryConfig(capture_message_content=mode))
        return self.runner.run_async(
            user_id=self.user,
            session_id=self.session,
            new_message=types.UserContent(message),
            run_config=config,
            **options,
        )

    async def say(self, *arguments, **options):
        async with aclosing(self.stream(*arguments, **options)) as events:
            return [event async for event in events]
