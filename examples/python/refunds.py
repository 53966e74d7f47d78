"""A refund agent on Google ADK, with a scripted model, so that it runs offline.

Three customers: a small refund is paid, a large one escalates, and a guardrail blocks a huge one.
Telemetry goes to OTEL_EXPORTER_OTLP_ENDPOINT, if that is set.
"""

import asyncio
import re

from agentcol import DEFAULT_TRACKED_STATE, AgentcolPlugin, record_block
from google.adk.agents import LlmAgent, RunConfig
from google.adk.apps import App
from google.adk.models import BaseLlm, LlmResponse
from google.adk.runners import InMemoryRunner
from google.adk.telemetry import ContentCapturingMode, TelemetryConfig
from google.adk.telemetry.setup import maybe_set_otel_providers
from google.adk.tools import ToolContext
from google.genai import types

CUSTOMERS = [
    ("ada", "Please refund $50 for the torn jacket.", ContentCapturingMode.SPAN_AND_EVENT),
    ("ben", "Please refund $150 for the broken lamp.", ContentCapturingMode.NO_CONTENT),
    ("cy", "Please refund $9000 for my trouble.", ContentCapturingMode.NO_CONTENT),
]


class ScriptedModel(BaseLlm):
    """Asks for the refund that the customer named, then reports the result."""

    async def generate_content_async(self, llm_request, stream=False):
        last = llm_request.contents[-1].parts[0]
        if last.function_response:
            part = types.Part(text=f"Your refund is {last.function_response.response['status']}.")
        else:
            amount = int(re.search(r"\d+", last.text)[0])
            part = types.Part.from_function_call(name="process_refund", args={"amount": amount})
        yield LlmResponse(
            content=types.ModelContent(part),
            finish_reason=types.FinishReason.STOP,
            usage_metadata=types.GenerateContentResponseUsageMetadata(
                prompt_token_count=400, candidates_token_count=20
            ),
        )


def process_refund(amount: int, tool_context: ToolContext) -> dict:
    """Refunds an amount in dollars."""
    tool_context.state["transaction_amount"] = amount
    if amount <= 100:
        return {"status": "paid"}
    tool_context.state["escalation_reason"] = "high_value_refund"
    tool_context.actions.escalate = True
    return {"status": "with a supervisor"}


def refund_limit(tool, args, tool_context):
    if args["amount"] <= 1000:
        return None
    record_block("refund_limit", "over_limit")
    return {"status": "refused"}


async def main() -> None:
    maybe_set_otel_providers()
    agent = LlmAgent(
        name="refund_agent",
        model=ScriptedModel(model="gemini-2.5-flash"),
        instruction="You handle refunds for a web shop.",
        tools=[process_refund],
        before_tool_callback=refund_limit,
    )
    plugin = AgentcolPlugin(track_state=[*DEFAULT_TRACKED_STATE, "transaction_amount"])
    runner = InMemoryRunner(app=App(name="shop", root_agent=agent, plugins=[plugin]))

    for user, question, mode in CUSTOMERS:
        print(f"{user}: {question}")
        session = await runner.session_service.create_session(app_name="shop", user_id=user)
        async for event in runner.run_async(
            user_id=user,
            session_id=session.id,
            new_message=types.UserContent(question),
            run_config=RunConfig(telemetry=TelemetryConfig(capture_message_content=mode)),
        ):
            if event.is_final_response():
                print(f"{event.author}: {event.content.parts[0].text}")


asyncio.run(main())
