"""Refuses a model call while the collector has paused whom it is made for."""

from google.adk.agents.callback_context import CallbackContext
from google.adk.models.llm_response import LlmResponse
from google.genai import types

from agentcol.conventions import AGENT_PAUSED
from agentcol.poll import ask_about, first_naming, keep_polling, latest_answer, subjects_of
from agentcol.run import Block, Step


async def _reason_of_pause(step: Step) -> str | None:
    await keep_polling()
    polled = latest_answer()
    if not polled.pauses:
        return None
    if pause := first_naming(polled.pauses, step):
        return pause.reason
    if polled.truncated or any(pause.redacted for pause in polled.pauses):
        answer = await ask_about(subjects_of(step))
        return answer.reason if answer.paused else None
    return None


async def refuse_if_paused(step: Step, callback_context: CallbackContext) -> LlmResponse | None:
    reason = await _reason_of_pause(step)
    if reason is None:
        return None
    step.block = Block("budget", reason)
    # Nothing else ends a LoopAgent, which would ask again at once.
    callback_context.actions.escalate = True
    message = f"The collector has paused this agent: {reason}."
    content = types.Content(role="model", parts=[types.Part(text=message)])
    return LlmResponse(content=content, error_code=AGENT_PAUSED, error_message=message)
