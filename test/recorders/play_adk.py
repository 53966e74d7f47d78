"""Plays the story on Google ADK. Arguments: FIELD=VALUE pairs for the run's TelemetryConfig."""

import asyncio
import sys

from google.adk.agents import LlmAgent, RunConfig
from google.adk.models import BaseLlm, LlmResponse
from google.adk.runners import InMemoryRunner
from google.adk.telemetry import TelemetryConfig
from google.adk.tools import ToolContext
from google.genai import types

import story
from otel_sdk import exporting

turns = iter(story.TURNS)


class ScriptedModel(BaseLlm):
    async def generate_content_async(self, llm_request, stream=False):
        turn = next(turns)
        parts = [types.Part(text=turn.thought, thought=True)] if turn.thought else []
        if turn.tool:
            parts.append(types.Part.from_function_call(name=turn.tool, args=turn.arguments))
        else:
            parts.append(types.Part(text=turn.text))
        yield LlmResponse(
            content=types.Content(role="model", parts=parts),
            finish_reason=types.FinishReason.STOP,
            model_version=self.model,
            usage_metadata=types.GenerateContentResponseUsageMetadata(
                prompt_token_count=turn.input_tokens,
                cached_content_token_count=turn.cached_tokens or None,
                candidates_token_count=turn.output_tokens - turn.reasoning_tokens,
                thoughts_token_count=turn.reasoning_tokens or None,
                total_token_count=turn.input_tokens + turn.output_tokens,
            ),
        )


def lookup_order(order: str, api_key: str, tool_context: ToolContext) -> dict:
    """Looks an order up."""
    tool_context.state["last_order"] = "CANARY_STATE"
    tool_context.state["temp:scratch"] = "CANARY_TEMP"
    return story.lookup_order(order, api_key)


def tell_the_model(tool, args, tool_context, error):
    # Without this callback ADK ends the run at the tool's exception.
    return {"error": str(error)}


async def main() -> None:
    agent = LlmAgent(
        name=story.AGENT,
        model=ScriptedModel(model="gemini-2.5-flash"),
        instruction=story.INSTRUCTION,
        tools=[lookup_order, story.charge_card],
        on_tool_error_callback=tell_the_model,
    )
    runner = InMemoryRunner(agent, app_name="shop")
    await runner.session_service.create_session(
        app_name="shop", user_id=story.USER, session_id=story.SESSION
    )
    telemetry = TelemetryConfig(**dict(pair.split("=") for pair in sys.argv[1:]))
    for question in story.QUESTIONS:
        async for _ in runner.run_async(
            user_id=story.USER,
            session_id=story.SESSION,
            new_message=types.UserContent(question),
            run_config=RunConfig(telemetry=telemetry),
        ):
            pass


with exporting():
    asyncio.run(main())
