"""Content that is sent on failure or on demand goes in a span of its own, below its action's.

The action's span may have ended long ago, and ADK's own telemetry stays without content.
"""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from opentelemetry import context, trace

from agentcol import conventions
from agentcol.values import Value

_tracer = trace.get_tracer(conventions.HOOKS_SCOPE)
_IN_SPANS = ("SPAN_ONLY", "SPAN_AND_EVENT")
IN_EVENTS = ("EVENT_ONLY", "SPAN_AND_EVENT")


def put_content(span: trace.Span, mode: str, texts: Mapping[str, str]) -> None:
    if mode in _IN_SPANS:
        span.set_attributes(texts)
    if mode in IN_EVENTS:
        span.add_event(conventions.CONTENT_EVENT, texts)


@dataclass(frozen=True)
class ActionContent:
    """It refers to neither the span nor the run, so it keeps nothing else in memory."""

    action: trace.SpanContext
    identity: Mapping[str, Value]
    texts: Mapping[str, str]
    time_ns: int = field(default_factory=time.time_ns)

    def send(self, mode: str, trigger: str) -> None:
        # In an empty context, no run stamps its own mode on the span.
        parent = trace.set_span_in_context(trace.NonRecordingSpan(self.action), context.Context())
        attributes = {
            **self.identity,
            conventions.KIND: "step",
            conventions.CAPTURE_MODE: mode,
            conventions.CAPTURE_TRIGGER: trigger,
        }
        span = _tracer.start_span("content", parent, attributes=attributes, start_time=self.time_ns)
        put_content(span, mode, self.texts)
        span.end(self.time_ns)
