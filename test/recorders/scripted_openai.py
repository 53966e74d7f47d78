"""The story's turns as answers of OpenAI's Responses and Chat Completions APIs."""

import json
from typing import Any

from story import TURNS

MODEL = "gpt-5-mini"
SERVED_MODEL = "gpt-5-mini-2025-08-07"
CREATED = 1767225600


def response(index: int, request: dict[str, Any]) -> dict[str, Any]:
    turn = TURNS[index]
    output: list[dict[str, Any]] = []
    if turn.thought:
        summary = [{"type": "summary_text", "text": turn.thought}]
        output.append({"type": "reasoning", "id": f"rs_{index}", "summary": summary})
    if turn.tool:
        item = {
            "type": "function_call",
            "id": f"fc_{index}",
            "call_id": f"call_{index}",
            "name": turn.tool,
            "arguments": json.dumps(turn.arguments),
        }
    else:
        item = {
            "type": "message",
            "id": f"msg_{index}",
            "role": "assistant",
            "content": [{"type": "output_text", "text": turn.text, "annotations": []}],
        }
    return {
        "id": f"resp_{index}",
        "object": "response",
        "created_at": CREATED,
        "model": SERVED_MODEL,
        "status": "completed",
        "output": [*output, {**item, "status": "completed"}],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "instructions": request.get("instructions"),
        "tools": request["tools"],
        "usage": {
            "input_tokens": turn.input_tokens,
            "input_tokens_details": {"cached_tokens": turn.cached_tokens, "cache_write_tokens": 0},
            "output_tokens": turn.output_tokens,
            "output_tokens_details": {"reasoning_tokens": turn.reasoning_tokens},
            "total_tokens": turn.input_tokens + turn.output_tokens,
        },
    }


def chat_completion(index: int, request: dict[str, Any]) -> dict[str, Any]:
    turn = TURNS[index]
    message: dict[str, Any] = {"role": "assistant", "content": turn.text or None}
    if turn.thought:
        # OpenAI itself sends no reasoning text on this API; compatible servers use this field.
        message["reasoning_content"] = turn.thought
    if turn.tool:
        function = {"name": turn.tool, "arguments": json.dumps(turn.arguments)}
        message["tool_calls"] = [{"id": f"call_{index}", "type": "function", "function": function}]
    finish_reason = "tool_calls" if turn.tool else "stop"
    return {
        "id": f"chatcmpl-{index}",
        "object": "chat.completion",
        "created": CREATED,
        "model": SERVED_MODEL,
        "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
        "usage": {
            "prompt_tokens": turn.input_tokens,
            "prompt_tokens_details": {"cached_tokens": turn.cached_tokens},
            "completion_tokens": turn.output_tokens,
            "completion_tokens_details": {"reasoning_tokens": turn.reasoning_tokens},
            "total_tokens": turn.input_tokens + turn.output_tokens,
        },
    }


ANSWERS = {"responses": response, "completions": chat_completion}
