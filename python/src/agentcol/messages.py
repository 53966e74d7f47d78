"""A model call's messages in the form of the GenAI conventions, for when ADK records none."""

from collections.abc import Iterable

from google.adk.agents import InvocationContext
from google.adk.models.llm_request import LlmRequest
from google.genai import types

from agentcol import conventions


def request_content(request: LlmRequest, invocation: InvocationContext) -> dict[str, object]:
    content: dict[str, object] = {}
    if system := request.config.system_instruction:
        is_text = isinstance(system, str)
        content[conventions.SYSTEM] = [{"type": "text", "content": system}] if is_text else system
    if messages := _new_messages(invocation):
        content[conventions.INPUT] = messages
    return content


def response_content(parts: Iterable[types.Part]) -> dict[str, object]:
    converted = _convert(parts)
    return {conventions.OUTPUT: [{"role": "assistant", "parts": converted}]} if converted else {}


def _new_messages(invocation: InvocationContext) -> list[object]:
    """From this run's events, since the request replays earlier runs, which went unrecorded."""
    messages: list[object] = []
    agent, branch = invocation.agent and invocation.agent.name, invocation.branch
    for event in reversed(invocation.session.events):
        if event.invocation_id != invocation.invocation_id:
            break
        if not event.content or (branch and event.branch and not branch.startswith(event.branch)):
            continue
        role = "assistant" if event.content.role == "model" else "user"
        role = "tool" if event.get_function_responses() else role
        if event.author == agent and role == "assistant":
            break
        if parts := _convert(event.content.parts or ()):
            messages.append({"role": role, "parts": parts})
    return messages[::-1]


def _convert(parts: Iterable[types.Part]) -> list[object]:
    return [converted for part in parts if (converted := _convert_part(part))]


def _convert_part(part: types.Part) -> object:
    call, response = part.function_call, part.function_response
    if getattr(call or response, "name", None) == conventions.CREDENTIAL_REQUEST:
        return None
    if call:
        return {"type": "tool_call", "id": call.id, "name": call.name, "arguments": call.args}
    if response:
        return {"type": "tool_call_response", "id": response.id, "response": response.response}
    if part.inline_data:
        return {"type": "blob", "mime_type": part.inline_data.mime_type}
    if file := part.file_data:
        return {"type": "uri", "mime_type": file.mime_type, "uri": file.file_uri}
    return part.text and {"type": "reasoning" if part.thought else "text", "content": part.text}
