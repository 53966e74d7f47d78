"""Plays the story on the OpenAI Agents SDK. Argument: `otel` or `openinference`."""

import sys

from agents import Agent, RunConfig, Runner, function_tool, set_trace_processors

import story
from otel_sdk import exporting
from scripted_openai import MODEL


def instrument_with_otel() -> None:
    from opentelemetry.instrumentation.genai.openai import OpenAIInstrumentor
    from opentelemetry.instrumentation.genai.openai_agents import OpenAIAgentsInstrumentor

    OpenAIAgentsInstrumentor().instrument(disable_openai_trace_export=True)
    OpenAIInstrumentor().instrument()


def instrument_with_openinference() -> None:
    from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor

    OpenAIAgentsInstrumentor().instrument(exclusive_processor=True)


# The SDK's default processor uploads traces to OpenAI.
set_trace_processors([])

with exporting():
    {"otel": instrument_with_otel, "openinference": instrument_with_openinference}[sys.argv[1]]()
    agent = Agent(
        name=story.AGENT,
        model=MODEL,
        instructions=story.INSTRUCTION,
        tools=[function_tool(story.lookup_order), function_tool(story.charge_card)],
    )
    history = []
    for question in story.QUESTIONS:
        messages = [*history, {"role": "user", "content": question}]
        result = Runner.run_sync(agent, messages, run_config=RunConfig(group_id=story.SESSION))
        history = result.to_input_list()
