"""Reports one AgentEvent, which needs no OpenTelemetry SDK."""

import json
import time
import uuid
from collections.abc import Mapping
from http.client import HTTPException
from typing import Any

from agentcol import conventions
from agentcol.connection import RefusedError, call_collector, variable
from agentcol.harmless import warn_once
from agentcol.mode import environment_mode
from agentcol.run import current_step
from agentcol.values import to_json

_TIMEOUT_SECONDS = 3.0
_RETRY_DELAY_SECONDS = 0.2
_FIELDS = (
    "agent_id",
    "event_type",
    "model",
    "input_tokens",
    "output_tokens",
    "tool_name",
    "labels",
)
_ID_KEYS = ("run_id", "session_id", "user_id", "event_id")


def send_event(event: Mapping[str, Any]) -> dict[str, Any]:
    """Posts the event and gives the collector's answer. It blocks, and never raises.

    A failure is `{"ok": False, "paused": False, "error": ...}`.
    """
    if variable("OTEL_SDK_DISABLED").lower() == "true":
        return {"ok": False, "paused": False, "error": "OTEL_SDK_DISABLED is set"}
    try:
        return post("/events", _body_of(event))
    except Exception as error:
        warn_once(f"POST /events failed ({error}).")
        return {"ok": False, "paused": False, "error": str(error)}


def post(path: str, body: str) -> dict[str, Any]:
    """Tries twice under one idempotency key."""
    headers = {"idempotency-key": str(uuid.uuid4())}
    try:
        return dict(call_collector(path, _TIMEOUT_SECONDS, body, headers))
    except (OSError, HTTPException, RefusedError) as error:
        if isinstance(error, RefusedError) and error.status < 500 and error.status != 429:
            raise
    time.sleep(_RETRY_DELAY_SECONDS)
    return dict(call_collector(path, _TIMEOUT_SECONDS, body, headers))


def _body_of(event: Mapping[str, Any]) -> str:
    step = current_step()
    mode = step.run.mode if step else environment_mode()
    given = event.get("metadata") or {}
    metadata = {
        **({"error": True} if given.get("error") else {}),
        **({} if mode == "NO_CONTENT" else json.loads(to_json(given))),
        **{key: str(given[key]) for key in _ID_KEYS if given.get(key) is not None},
        conventions.CAPTURE_MODE: mode,
    }
    fields = {name: event[name] for name in _FIELDS if event.get(name) is not None}
    return json.dumps({**fields, "metadata": metadata})
