"""One poll of `GET /budget` tells the process what is paused, and whose content is asked for."""

import asyncio
import hashlib
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TypeVar
from urllib.parse import urlencode

from pydantic import BaseModel

from agentcol.connection import call_collector, resource_attributes
from agentcol.harmless import warn_once
from agentcol.run import Step

_INTERVAL_SECONDS = 1.0
_TIMEOUT_SECONDS = 1.0
# Polling stops when no step has needed it for this long.
_IDLE_AFTER_SECONDS = 300.0


class Target(BaseModel):
    scope: str
    # An agent's name. For any other scope, the SHA-256 of the id.
    id: str
    # Only the collector can tell whom it names.
    redacted: bool = False


class Pause(Target):
    reason: str


class Capture(Target):
    mode: str
    remaining_ms: float


class Answer(BaseModel):
    """Without arguments, it stands in while the collector gives none."""

    asked_at: float = 0
    paused: bool = False
    reason: str = "budget_exceeded"
    pauses: list[Pause] = []
    truncated: bool = False
    captures: list[Capture] = []
    # The attributes that give each label.
    labels: dict[str, list[str]] = {}


NO_ANSWER = Answer()


def _ask(query: Mapping[str, str]) -> Answer:
    try:
        asked_at = time.time()
        service = resource_attributes().get("service.name", "unknown_service")
        path = f"/budget?{urlencode({'service': service, **query})}"
        return Answer(**call_collector(path, _TIMEOUT_SECONDS), asked_at=asked_at)
    except Exception as error:
        warn_once(f"GET /budget failed ({error}). The agent goes on, neither paused nor captured.")
        return NO_ANSWER


class _Poller(threading.Thread):
    """A thread, since an application may run each agent in an event loop of its own."""

    def __init__(self) -> None:
        super().__init__(name="agentcol-poll", daemon=True)
        self.answer = NO_ANSWER
        self.has_asked = threading.Event()
        self.needed_at = time.monotonic()

    def run(self) -> None:
        while time.monotonic() - self.needed_at < _IDLE_AFTER_SECONDS:
            self.answer = _ask({})
            self.has_asked.set()
            time.sleep(_INTERVAL_SECONDS)


_poller = _Poller()
_lock = threading.Lock()


async def keep_polling() -> None:
    """Starts polling, also after a fork, or keeps it going. Only its first round is waited for."""
    global _poller
    with _lock:
        if not _poller.is_alive():
            _poller = _Poller()
            _poller.start()
        poller = _poller
    poller.needed_at = time.monotonic()
    if not poller.has_asked.is_set():
        await asyncio.to_thread(poller.has_asked.wait, _TIMEOUT_SECONDS)


def latest_answer() -> Answer:
    return _poller.answer


async def ask_about(subjects: Mapping[str, str]) -> Answer:
    """For subjects that the polled lists do not settle, such as a user whose id is redacted."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_TIMEOUT_SECONDS):
            return await asyncio.to_thread(_ask, {**subjects, "list": "false"})
    return NO_ANSWER


def subjects_of(step: Step) -> dict[str, str]:
    """Whom a step is made for, by the collector's names for the scopes."""
    # An AgentTool's run has a session and an id of its own, which the collector does not go by.
    outermost = step.run.outermost
    subjects = {
        "agent": step.author,
        "session": outermost.session_id,
        "run": outermost.invocation_id,
        "user": step.run.user_id,
    }
    for name, keys in latest_answer().labels.items():
        values = (each.get(key) for each in (*step.ancestry, resource_attributes()) for key in keys)
        if (
            value := next((value for value in values if value not in (None, "")), None)
        ) is not None:
            subjects[f"label.{name}"] = str(value).lower() if type(value) is bool else str(value)
    return subjects


_Listed = TypeVar("_Listed", bound=Target)


def first_naming(listed: Sequence[_Listed], step: Step) -> _Listed | None:
    """The first pause or capture that names one of the step's subjects."""
    subjects = [
        *subjects_of(step).items(),
        ("session", step.run.session_id),
        ("run", f"{step.span_context.trace_id:032x}"),
    ]
    names = {
        (scope, hashlib.sha256(name.encode(errors="replace")).hexdigest())
        for scope, name in subjects
    } | {("agent", step.author), ("agent", step.run.outermost.agent)}
    return next((target for target in listed if (target.scope, target.id) in names), None)
