"""What ADK's tool span lacks: the arguments' shape, and whether the call ran, failed or waits."""

import hmac
import json
from collections.abc import Mapping

from google.adk.tools.base_tool import BaseTool
from google.adk.tools.tool_context import ToolContext
from opentelemetry import trace

from agentcol import adk_private, conventions
from agentcol.content import send_or_hold
from agentcol.run import Attributes, Block, Step, ancestry_of, bind, current_step
from agentcol.values import is_temporary, json_type, to_name


def tool_step(arguments: Mapping[str, object]) -> Step | None:
    """The step of the current tool span. Made on first use, since plugins can hide callbacks."""
    span = trace.get_current_span()
    step = current_step()
    if step is None or not getattr(span, "name", "").startswith("execute_tool"):
        return None
    if step.span_context == span.get_span_context():
        return step
    step = Step(step.run, step.author, span.get_span_context(), ancestry_of(span))
    bind(span, step)

    execution = adk_private.tool_execution()
    step.was_overridden = lambda: adk_private.was_overridden(execution)
    send_or_hold(step, step.span_context, {conventions.ARGUMENTS: arguments})
    step.amendments[conventions.ARGUMENT_TYPES] = [
        f"{to_name(name)}:{json_type(value)}"
        for name, value in arguments.items()
        if not is_temporary(name)
    ]
    text = json.dumps(arguments, sort_keys=True, default=repr)
    digest = hmac.digest(step.run.salt, text.encode(), "sha256").hex()
    # Without the letter it could be all digits, and be masked as a card number.
    step.amendments[conventions.ARGUMENT_FINGERPRINT] = f"{digest[:8]}f{digest[8:15]}"
    return step


def note_failure(step: Step, error: BaseException) -> None:
    step.amendments |= {
        conventions.OUTCOME: "error",
        conventions.ERROR_TYPE: type(error).__name__,
    }
    send_or_hold(step, step.span_context, {conventions.EXCEPTION_MESSAGE: str(error)})
    # ADK reports success when an error callback supplies a result.
    trace.get_current_span().set_status(trace.StatusCode.ERROR)


def note_result(step: Step, tool: BaseTool, tool_context: ToolContext, result: object) -> None:
    actions, call_id = tool_context.actions, tool_context.function_call_id or ""
    # ADK writes a placeholder for a long-running call that returns nothing.
    noted: Attributes = {conventions.TOOL_CALL_ID: call_id} if call_id else {}
    if actions.skip_summarization:
        noted[conventions.SKIP_SUMMARIZATION] = True
    if target := actions.transfer_to_agent:
        noted |= {conventions.HANDS_OFF: True, conventions.HANDOFF_TARGET: target}
        step.run.handoff_calls[target] = call_id
    if tool_context.tool_confirmation and not tool_context.tool_confirmation.confirmed:
        step.block = step.block or Block("confirmation", "rejected")

    if actions.requested_auth_configs:
        step.waits_for = "authentication"
    elif actions.requested_tool_confirmations:
        step.waits_for = "confirmation"
    elif tool.is_long_running:
        step.waits_for = "long_running"
    step.amendments |= noted
    # A tool that asks for credentials may return the request, with the client's secret in it.
    if result is not None and not actions.requested_auth_configs:
        send_or_hold(step, step.span_context, {conventions.RESULT: result})
