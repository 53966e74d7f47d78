"""Sends an action for which ADK makes no span."""

from collections.abc import Mapping

from opentelemetry import trace

from agentcol import conventions
from agentcol.content import add_content
from agentcol.run import Attributes, Block, Step

_tracer = trace.get_tracer(conventions.HOOKS_SCOPE)


def record(
    step: Step,
    kind: str,
    attributes: Attributes,
    content: Mapping[str, object] | None = None,
    *,
    target: str | None = None,
    start_ns: int | None = None,
) -> None:
    run = step.run
    span = _tracer.start_span(
        f"{kind} {target}" if target else kind,
        trace.set_span_in_context(trace.NonRecordingSpan(step.span_context))
        if step.span_context.is_valid
        else None,
        start_time=start_ns,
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
        add_content(step, span, content or {})
    finally:
        span.end()
    if run.held and kind == "escalation":
        run.held.release("escalation")
    elif run.held and attributes.get(conventions.OUTCOME) == "blocked":
        run.held.release("blocked")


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
