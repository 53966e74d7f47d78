"""Reads the actions out of ADK's events."""

from collections.abc import Collection, Mapping

from google.adk.events import Event
from google.genai import types

from agentcol import conventions
from agentcol.actions import blocked, reason_code, reason_text, record
from agentcol.run import Attributes, Block, Step
from agentcol.values import is_temporary, to_name, to_tracked

# State that explains an action. The model often writes it, so it is safe only as a label.
_ESCALATION_REASON = "escalation_reason"
_TRANSFER_REASON = "transfer_reason"
# ADK asks the client for these with a call of its own, which names the call that waits.
_REQUESTS = {
    conventions.CREDENTIAL_REQUEST: "authentication",
    "adk_request_confirmation": "confirmation",
}
# ADK's tool for leaving a LoopAgent sets `escalate`, though nothing is raised to anyone.
_EXIT_LOOP = "exit_loop"
# The `error_code` that ends a run which its caller has cancelled. That is no failure.
_ABORTED = "INVOCATION_ABORTED"


def record_user_event(
    step: Step, event: Event, history: list[Event], tracked: Collection[str]
) -> None:
    _record_message(step, event, "user")
    for response in event.get_function_responses():
        _record_late_result(step, response, history)
    _record_changes(step, event, tracked)


def record_agent_event(step: Step, event: Event, tracked: Collection[str]) -> None:
    if event.error_code == conventions.AGENT_PAUSED:
        # Its text is the plugin's own, and its `escalate` only ends a LoopAgent.
        _record_override(step, event)
        _record_changes(step, event, tracked)
        return
    # An agent that goes on after an error has recovered.
    if (event.error_code or event.content) and event.error_code != _ABORTED:
        step.run.ends_in_error = bool(event.error_code)
    if event.content:
        _record_override(step, event)
    _record_message(step, event, "agent")
    _record_changes(step, event, tracked)

    actions = event.actions
    if target := actions.transfer_to_agent:
        reason = actions.transfer_reason or actions.state_delta.get(_TRANSFER_REASON)
        attributes = {conventions.HANDOFF_TARGET: target, **reason_code(reason)}
        if call_id := step.run.handoff_calls.pop(target, None):
            attributes[conventions.TOOL_CALL_ID] = call_id
        record(step, "handoff", attributes, reason_text(reason), target=target)
    tools = [response.name for response in event.get_function_responses()]
    if actions.escalate and _EXIT_LOOP not in tools:
        reason = actions.state_delta.get(_ESCALATION_REASON)
        record(step, "escalation", reason_code(reason), reason_text(reason))


def _record_override(step: Step, event: Event) -> None:
    """An answer that no model gave came from a before-callback. ADK has no span for that."""
    call = step.model_call
    if call and (
        event.actions is call.callback_actions if step.run.is_live else not call.reached_model
    ):
        block = step.block or Block("before_model_callback")
        step.model_call = step.block = None
        model = call.request.model or ""
        attributes = {conventions.REQUEST_MODEL: model, **blocked(block)}
        record(
            step, "model_call", attributes, call.content | reason_text(block.reason), target=model
        )
    elif event.actions is step.callback_actions:
        step.block = step.block or Block("before_agent_callback")


def _record_message(step: Step, event: Event, role: str) -> None:
    if text := _text_of(event):
        key, speaker = (
            (conventions.INPUT, "user") if role == "user" else (conventions.OUTPUT, "assistant")
        )
        messages = [{"role": speaker, "parts": [{"type": "text", "content": text}]}]
        record(step, "message", {conventions.MESSAGE_ROLE: role}, {key: messages}, target=role)


def _text_of(event: Event) -> str:
    parts = (event.content and event.content.parts) or ()
    return "".join(part.text for part in parts if part.text and not part.thought)


def _record_late_result(step: Step, response: types.FunctionResponse, history: list[Event]) -> None:
    name, call_id = response.name or "", response.id or ""
    content: dict[str, object] = {conventions.RESULT: response.response}
    if name in _REQUESTS:
        # The answer to a request may hold credentials, and is not the tool's result.
        content = {}
        arguments = _find_call(history, call_id).args or {}
        original = arguments.get("originalFunctionCall", {})
        call_id = original.get("id") or arguments.get("functionCallId") or call_id
        name = _find_call(history, call_id).name or name
    attributes: Attributes = {conventions.TOOL: name, conventions.TOOL_CALL_ID: call_id}
    record(step, "tool_result", attributes, content, target=name)


def _find_call(history: list[Event], call_id: str) -> types.FunctionCall:
    calls = (call for event in reversed(history) for call in event.get_function_calls())
    return next((call for call in calls if call.id == call_id), types.FunctionCall())


def _record_changes(step: Step, event: Event, tracked: Collection[str]) -> None:
    delta = {
        key: value for key, value in event.actions.state_delta.items() if not is_temporary(key)
    }
    if delta:
        attributes: Attributes = {conventions.STATE_KEYS: [to_name(key) for key in delta]}
        attributes |= _tracked_state(delta, tracked)
        record(step, "state_change", attributes, {conventions.STATE_DELTA: delta})
    if artifacts := event.actions.artifact_delta:
        attributes = {
            conventions.ARTIFACT_NAMES: [to_name(name) for name in artifacts],
            conventions.ARTIFACT_VERSIONS: list(artifacts.values()),
        }
        record(step, "artifact", attributes)


def _tracked_state(delta: Mapping[str, object], tracked: Collection[str]) -> Attributes:
    attributes: Attributes = {}
    for key in delta.keys() & tracked:
        if key in (_ESCALATION_REASON, _TRANSFER_REASON) and not conventions.is_label(delta[key]):
            continue
        if (value := to_tracked(delta[key])) is not None:
            attributes[conventions.TRACKED_STATE_PREFIX + key] = value
    return attributes
