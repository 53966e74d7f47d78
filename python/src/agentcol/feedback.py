"""Scores a run from any process, at any time."""

import json
import uuid
from typing import Any

from agentcol.carrier import IN_EVENTS
from agentcol.connection import resource_attributes, variable
from agentcol.harmless import warn_once
from agentcol.mode import environment_mode, mode_named
from agentcol.run import current_step
from agentcol.send import post
from agentcol.values import to_text


def send_feedback(
    run_id: str,
    name: str,
    score: float | None = None,
    *,
    label: str | None = None,
    comment: str | None = None,
    id: str | None = None,
    capture_mode: str | None = None,
) -> dict[str, Any]:
    """Scores the run with this run, trace or invocation id. It blocks, and never raises.

    Gives `{"ok": True, "id": ...}` or `{"ok": False, "error": ...}`. Later feedback with the same
    `id` replaces it. The comment is content, and is sent only under EVENT_ONLY or SPAN_AND_EVENT.
    """
    if variable("OTEL_SDK_DISABLED").lower() == "true":
        return {"ok": False, "error": "OTEL_SDK_DISABLED is set"}
    try:
        mode = _mode_of(capture_mode)
        feedback = {
            "run_id": None if run_id is None else str(run_id),
            "name": name,
            "score": None if score is None else float(score),
            "label": label,
            "comment": to_text(comment) if comment and mode in IN_EVENTS else None,
            # With an id, the second try replaces the first.
            "id": str(uuid.uuid4() if id in (None, "") else id),
            "service": resource_attributes().get("service.name"),
            "capture_mode": mode,
        }
        return post("/feedback", json.dumps(feedback, allow_nan=False))
    except Exception as error:
        warn_once(f"POST /feedback failed ({error}).")
        return {"ok": False, "error": str(error)}


def _mode_of(asked: str | None) -> str:
    if asked:
        return mode_named(getattr(asked, "name", asked))
    step = current_step()
    return step.run.mode if step else environment_mode()
