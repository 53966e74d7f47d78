"""In a live (bidirectional) run ADK makes no model spans, so calls are read from its events."""

import time

from google.adk.events import Event

from agentcol import conventions
from agentcol.actions import record
from agentcol.run import Attributes, Step


def record_live_call(step: Step, event: Event) -> None:
    """A call lasts from the model's first response to its report of usage."""
    usage = event.usage_metadata
    if usage is None:
        is_output = event.output_transcription or (event.content and event.content.role == "model")
        if is_output and (step.has_turn_ended or step.answering_since_ns is None):
            step.answering_since_ns, step.has_turn_ended = time.time_ns(), False
        step.has_turn_ended |= bool(event.turn_complete)
        return
    known = {
        conventions.REQUEST_MODEL: event.model_version,
        conventions.INPUT_TOKENS: _sum(usage.prompt_token_count, usage.tool_use_prompt_token_count),
        conventions.OUTPUT_TOKENS: _sum(usage.candidates_token_count, usage.thoughts_token_count),
        conventions.CACHED_TOKENS: usage.cached_content_token_count,
        conventions.REASONING_TOKENS: usage.thoughts_token_count,
    }
    attributes: Attributes = {key: value for key, value in known.items() if value is not None}
    since_ns, step.answering_since_ns = step.answering_since_ns, None
    record(step, "model_call", attributes, target=event.model_version, start_ns=since_ns)


def _sum(*counts: int | None) -> int | None:
    known = [count for count in counts if count is not None]
    return sum(known) if known else None
