"""Plays the story on Pydantic AI. Argument: a format version, if not the default one."""

import sys

from pydantic_ai import Agent, InstrumentationSettings, ModelRetry

import story
from otel_sdk import exporting
from scripted_openai import MODEL


def charge_card(card: str, amount: float) -> str:
    """Charges a card."""
    try:
        return story.charge_card(card, amount)
    except ValueError as error:
        # Any other exception would end the run.
        raise ModelRetry(str(error)) from error


with exporting():
    version = {"version": int(sys.argv[1])} if sys.argv[1:] else {}
    Agent.instrument_all(InstrumentationSettings(**version))
    agent = Agent(
        f"openai-responses:{MODEL}",
        name=story.AGENT,
        instructions=story.INSTRUCTION,
        tools=[story.lookup_order, charge_card],
    )
    history = []
    for question in story.QUESTIONS:
        result = agent.run_sync(question, message_history=history, conversation_id=story.SESSION)
        history = result.all_messages()
