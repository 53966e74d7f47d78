"""Decides where a piece of content goes: onto its span, to an admin who asked, or into memory."""

from collections.abc import Mapping

from opentelemetry import trace

from agentcol.carrier import ActionContent, put_content
from agentcol.on_demand import demanded_mode
from agentcol.run import Step
from agentcol.values import to_text


def add_content(step: Step, span: trace.Span, content: Mapping[str, object]) -> None:
    """`content` is serialised only if there is a place for it."""
    if step.run.mode == "NO_CONTENT":
        send_or_hold(step, span.get_span_context(), content)
    elif content and span.is_recording():
        put_content(span, step.run.mode, _texts_of(content))


def is_wanted(step: Step) -> bool:
    """Whether `send_or_hold` would do anything with the step's content."""
    return step.run.held is not None or demanded_mode(step) is not None


def send_or_hold(step: Step, action: trace.SpanContext, content: Mapping[str, object]) -> None:
    """Does nothing in a run that has a mode of its own, where ADK records its calls itself."""
    if not content or not action.trace_flags.sampled:
        return
    run = step.run
    if mode := demanded_mode(step):
        ActionContent(action, run.identity, _texts_of(content)).send(mode, "demand")
    elif run.held:
        run.held.add(ActionContent(action, run.identity, _texts_of(content)))


def _texts_of(content: Mapping[str, object]) -> dict[str, str]:
    return {key: to_text(value) for key, value in content.items()}
