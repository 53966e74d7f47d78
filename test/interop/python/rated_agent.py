"""Without arguments, one ADK run whose invocation id is printed. With that id, a thumbs-down."""

import asyncio
import sys

from agentcol import AgentcolPlugin, send_feedback
from google.adk.agents import LlmAgent
from google.adk.apps import App
from google.adk.models import BaseLlm, LlmResponse
from google.adk.runners import InMemoryRunner
from google.adk.telemetry.setup import maybe_set_otel_providers
from google.genai import types


class ScriptedModel(BaseLlm):
    async def generate_content_async(self, llm_request, stream=False):
        usage = types.GenerateContentResponseUsageMetadata(
            prompt_token_count=100, candidates_token_count=10
        )
        yield LlmResponse(content=types.ModelContent("Try again."), usage_metadata=usage)


async def answer() -> None:
    maybe_set_otel_providers()
    agent = LlmAgent(name="desk", model=ScriptedModel(model="gemini-2.5-flash"))
    runner = InMemoryRunner(app=App(name="shop", root_agent=agent, plugins=[AgentcolPlugin()]))
    events = await runner.run_debug("It does not work.", quiet=True)
    print(events[-1].invocation_id)


if len(sys.argv) == 1:
    asyncio.run(answer())
else:
    comment = "No help. Write to ann@example.com"
    print(send_feedback(sys.argv[1], "thumbs", 0, label="down", comment=comment, id="vote")["id"])
