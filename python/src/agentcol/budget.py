"""Refuses a model call while the collector has paused whom it is made for."""

from google.adk.agents import InvocationContext
from google.adk.agents.callback_context import CallbackContext
from google.adk.events import Event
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


def stop_after_refusal(step: Step, invocation: InvocationContext, event: Event) -> None:
    """Ends a run that a refusal alone does not end: a cycle in a Workflow, or a live session."""
    run, is_refusal = step.run, event.error_code == AGENT_PAUSED
    if step.author in run.refused_agents and (is_refusal or run.is_live):
        invocation.abort()
    elif is_refusal:
        run.refused_agents.add(step.author)
        if queue := invocation.live_request_queue:
            # After a refusal of speech ADK connects again, and each connection takes one request.
            queue.close()
            queue.close()


async def close_if_paused(step: Step, invocation: InvocationContext) -> None:
    """For a live session, whose audio ADK shows to no callback."""
    queue = invocation.live_request_queue
    if queue is None or step.author in step.run.refused_agents:
        return
    await keep_polling()
    # Once for each poll, since audio comes in dozens of events a second.
    if step.checked_poll == (asked_at := latest_answer().asked_at):
        return
    step.checked_poll = asked_at
    if await _reason_of_pause(step):
        # Its refusal tells the application why the session ends. ADK stores no partial message.
        queue.send_content(types.UserContent(""), partial=True)
        queue.close()
