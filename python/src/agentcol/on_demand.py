"""Whether an admin has asked for a step's content with `agentcol capture`.

Each piece of content is decided by itself, so a capture also starts and ends in mid-run.
"""

import time

from agentcol.poll import (
    NO_ANSWER,
    Capture,
    ask_about,
    first_naming,
    keep_polling,
    latest_answer,
    subjects_of,
)
from agentcol.run import Step

# A capture may have been ended since an older answer, as when the process was suspended.
_MAX_ANSWER_AGE_SECONDS = 5
_MAX_KNOWN_SUBJECTS = 10_000

# Whether a capture with a redacted id names a subject, by scope, listed id and subject.
_is_named: dict[tuple[str, str, str], bool] = {}


def _active_captures() -> list[Capture]:
    answer = latest_answer()
    age = time.time() - answer.asked_at
    if age > _MAX_ANSWER_AGE_SECONDS:
        return []
    return [capture for capture in answer.captures if age * 1000 < capture.remaining_ms]


async def learn_captures(step: Step) -> None:
    """Waits only for the first poll, and once for each subject that a redacted id may name."""
    if not step.run.on_demand:
        return
    await keep_polling()
    redacted = [capture for capture in _active_captures() if capture.redacted]
    if not redacted or len(_is_named) > _MAX_KNOWN_SUBJECTS:
        _is_named.clear()
    subjects = subjects_of(step) if redacted else {}
    keys = [(one.scope, one.id, subjects[one.scope]) for one in redacted if one.scope in subjects]
    if all(key in _is_named for key in keys):
        return
    if (answer := await ask_about(subjects)) is not NO_ANSWER:
        named = {(capture.scope, capture.id) for capture in answer.captures}
        _is_named.update({key: key[:2] in named for key in keys})


def demanded_mode(step: Step) -> str | None:
    """The mode in which the step's content is wanted now, if it is."""
    if not step.run.on_demand or not (captures := _active_captures()):
        return None
    if capture := first_naming(captures, step):
        return capture.mode
    subjects = subjects_of(step)
    for capture in captures:
        if _is_named.get((capture.scope, capture.id, subjects.get(capture.scope, ""))):
            return capture.mode
    return None
