"""Keeps earlier runs' messages out of a run's telemetry: their mode may have forbidden content."""

import json
from collections.abc import Iterable, MutableMapping, Sequence
from typing import Any

from google.genai import types

from agentcol import conventions

_LEGACY_REQUEST = "gcp.vertex.agent.llm_request"


class OwnMessages:
    """What has been said in this run. All else in a request counts as history."""

    def __init__(self) -> None:
        self._parts: list[object] = []

    def add(self, content: types.Content | None) -> None:
        if content:
            self._parts.extend(map(_essence, content.parts or ()))

    def find_in(self, contents: Iterable[types.Content]) -> list[bool]:
        return [
            all(_essence(part) in self._parts for part in content.parts or ())
            for content in contents
        ]


def remove_history(attributes: MutableMapping[str, Any], own: Sequence[bool]) -> None:
    """Each attribute is taken out first, so that one which cannot be parsed stays out."""
    messages = attributes.pop(conventions.INPUT, None)
    request = attributes.pop(_LEGACY_REQUEST, None)
    if isinstance(messages, str):
        attributes[conventions.INPUT] = _dump(_keep(json.loads(messages), own))
    elif messages is not None:
        attributes[conventions.INPUT] = _keep(messages, own)
    if request is not None:
        fields = json.loads(request)
        if "contents" in fields:
            fields["contents"] = _keep(fields["contents"], own)
        attributes[_LEGACY_REQUEST] = _dump(fields)


def _keep(messages: Sequence[object], own: Sequence[bool]) -> list[object]:
    if len(messages) != len(own):
        return []
    return [message for message, is_own in zip(messages, own, strict=True) if is_own]


def _essence(part: types.Part) -> object:
    """ADK strips call ids and signatures when it builds a request, so those are not compared."""
    if call := part.function_call:
        return "call", call.name, call.args
    if response := part.function_response:
        return "response", response.name, response.response
    return part.text, part.inline_data, part.file_data


def _dump(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
