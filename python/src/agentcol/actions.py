"""Sends an action that has no duration as a short span of its own."""

from collections.abc import Mapping

from opentelemetry import trace

from agentcol import conventions
from agentcol.run import Attributes, Block, Step
from agentcol.values import to_json

_tracer = trace.get_tracer(conventions.HOOKS_SCOPE)
_IN_SPANS = ("SPAN_ONLY", "SPAN_AND_EVENT")
_IN_EVENTS = ("EVENT_ONLY", "SPAN_AND_EVENT")


def record(
    step: Step,
    kind: str,
    attributes: Attributes,
    content: Mapping[str, object] | None = None,
    *,
    target: str | None = None,
) -> None:
    """`content` is serialised only if the run's mode has a place for it."""
    run = step.run
    span = _tracer.start_span(
        f"{kind} {target}" if target else kind,
        trace.set_span_in_context(trace.NonRecordingSpan(step.span_context))
        if step.span_context.is_valid
        else None,
    )
    try:
        # Set after the start, when the span processor has stamped the run that is current.
        span.set_attributes(
            {
                conventions.CAPTURE_MODE: run.mode,
                conventions.KIND: kind,
                conventions.AGENT: step.author,
                **run.identity,
                **attributes,
            }
        )
        if conventions.ERROR_TYPE in attributes:
            span.set_status(trace.StatusCode.ERROR)
        add_content(span, run.mode, content or {})
    finally:
        span.end()


def add_content(span: trace.Span, mode: str, content: Mapping[str, object]) -> None:
    if mode == "NO_CONTENT" or not content or not span.is_recording():
        return
    texts = {
        key: value if isinstance(value, str) else to_json(value) for key, value in content.items()
    }
    if mode in _IN_SPANS:
        span.set_attributes(texts)
    if mode in _IN_EVENTS:
        span.add_event(conventions.CONTENT_EVENT, texts)


def reason_code(reason: object) -> Attributes:
    return {conventions.REASON_CODE: str(reason)} if conventions.is_label(reason) else {}


def reason_text(reason: object) -> dict[str, object]:
    return {conventions.REASON: reason} if reason and not conventions.is_label(reason) else {}


def blocked(block: Block) -> Attributes:
    return {
        conventions.OUTCOME: "blocked",
        conventions.POLICY: block.policy,
        **reason_code(block.reason),
    }
