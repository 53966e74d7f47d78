"""Joins the application's OpenTelemetry SDK, to stamp and amend the records of each run."""

import re
import threading
from collections.abc import MutableMapping
from typing import Any, cast
from weakref import WeakKeyDictionary, WeakSet

from opentelemetry import _logs, trace
from opentelemetry.attributes import BoundedAttributes
from opentelemetry.context import Context
from opentelemetry.sdk._logs import LoggerProvider, LogRecordProcessor, ReadWriteLogRecord
from opentelemetry.sdk.trace import ReadableSpan, Span, SpanProcessor, TracerProvider

from agentcol import conventions
from agentcol.actions import blocked
from agentcol.content import send_or_hold
from agentcol.harmless import harmless
from agentcol.history import remove_history
from agentcol.run import (
    Attributes,
    Block,
    ModelCall,
    Step,
    bind,
    current_step,
    note_ancestry,
    step_of,
)
from agentcol.signals import flush_if_terminating

_ADK_SCOPE = "gcp.vertex.agent"
_MODEL_SPAN = "generate_content"
# Schema 1 wraps these around the model's span and around a workflow's.
_LEGACY_MODEL_SPAN = "call_llm"
_LEGACY_ROOT_SPAN = "invocation"
# The stable conventions log each message of a request under this name, whatever its role.
_MESSAGE_LOG = "gen_ai.user.message"

_STACK_TRACE = "exception.stacktrace"
_FRAME = re.compile(r'^[ |]+File "[^"\n]+", line \d+, in \S+$', re.MULTILINE)

_lock = threading.Lock()
_joined: WeakSet[object] = WeakSet()
_legacy_roots: WeakKeyDictionary[trace.Span, trace.Span] = WeakKeyDictionary()


def join_sdk() -> None:
    """Adds the processors to the global providers, once. ADK reports to no others."""
    tracers, loggers = trace.get_tracer_provider(), _logs.get_logger_provider()
    with _lock:
        if isinstance(tracers, TracerProvider) and tracers not in _joined:
            _joined.add(tracers)
            tracers.add_span_processor(_RunSpans())
        if isinstance(loggers, LoggerProvider) and loggers not in _joined:
            _joined.add(loggers)
            # The public method appends, and by then a record has gone to its exporter.
            chain = loggers._multi_log_record_processor
            chain._log_record_processors = (_RunLogs(), *chain._log_record_processors)


def adopt(span: trace.Span, step: Step) -> None:
    """Makes a span that has already started, and all later ones below it, part of the step."""
    bind(span, step)
    _stamp(span, step)
    if root := _legacy_roots.pop(span, None):
        bind(root, step)
        _stamp(root, step)


def _stamp(span: trace.Span, step: Step) -> None:
    span.set_attribute(conventions.CAPTURE_MODE, step.run.mode)
    # More than the mode would make an HTTP or database span count as agent telemetry.
    if _is_from_adk(span):
        span.set_attributes(step.run.identity)


def _is_from_adk(span: trace.Span) -> bool:
    scope = getattr(span, "instrumentation_scope", None)
    return scope is not None and scope.name == _ADK_SCOPE


class _RunSpans(SpanProcessor):
    def on_start(self, span: Span, parent_context: Context | None = None) -> None:
        with harmless():
            parent = trace.get_current_span(parent_context)
            note_ancestry(span, parent)
            is_workflow = span.name.startswith("invoke_workflow")
            if is_workflow and getattr(parent, "name", None) == _LEGACY_ROOT_SPAN:
                _legacy_roots[span] = parent
            if step := current_step(parent_context):
                bind(span, step)
                _stamp(span, step)
                if span.name.startswith(_MODEL_SPAN):
                    step.reach_model()
                    _note_model_span(span, step)

    def _on_ending(self, span: Span) -> None:
        step = step_of(span)
        if step is None:
            return
        # ADK sets its attributes last, and the SDK has no public way to edit a span after that.
        with harmless():
            attributes = cast(BoundedAttributes, span._attributes)
            attributes._immutable = False
            if span.context == step.span_context:
                attributes.update(_outcome(step))
            elif span.name.startswith((_MODEL_SPAN, _LEGACY_MODEL_SPAN)):
                _amend_model_span(span.name, attributes, step)
            attributes._immutable = True
        with harmless():
            if step.run.mode == "NO_CONTENT" and _is_from_adk(span):
                _withhold_error_text(span, step)
        with harmless():
            _settle_held_content(span, step)

    def on_end(self, span: ReadableSpan) -> None:
        if span.parent is None or span.parent.is_remote:
            flush_if_terminating()


def _note_model_span(span: Span, step: Step) -> None:
    if call := step.model_call:
        call.span_context = span.get_span_context()
        send_or_hold(step, call.span_context, call.content)
        call.content = {}


def _withhold_error_text(span: Span, step: Step) -> None:
    """ADK records an exception's message in every mode, and providers echo the prompt in it."""
    message: object = None
    for event in span.events:
        if event.name == "exception":
            kept = dict(event.attributes or {})
            message = kept.pop(conventions.EXCEPTION_MESSAGE, None)
            stack = str(kept.get(_STACK_TRACE, "")).replace(str(message or ""), "")
            event._attributes = kept | {_STACK_TRACE: "\n".join(_FRAME.findall(stack))}
    if span.status.description not in (None, (span.attributes or {}).get(conventions.ERROR_TYPE)):
        span._status = trace.Status(trace.StatusCode.ERROR)
    # A tool's error was taken when ADK reported it, since a callback may answer for the tool.
    if message and conventions.ERROR_TYPE not in step.amendments:
        send_or_hold(step, span.get_span_context(), {conventions.EXCEPTION_MESSAGE: message})


def _settle_held_content(span: Span, step: Step) -> None:
    if step.run.held is None or span.context != step.span_context:
        return
    if (span.attributes or {}).get(conventions.OUTCOME) == "blocked":
        step.run.held.release("blocked")
    if step.is_root:
        step.run.end(has_raised=not span.status.is_ok)


def _outcome(step: Step) -> Attributes:
    block = step.block or (Block("before_tool_callback") if step.was_overridden() else None)
    if block:
        return step.amendments | blocked(block)
    if step.waits_for and conventions.OUTCOME not in step.amendments:
        waiting = {conventions.OUTCOME: "pending", conventions.WAITS_FOR: step.waits_for}
        return {**step.amendments, **waiting}
    return step.amendments


def _amend_model_span(name: str, attributes: MutableMapping[str, Any], step: Step) -> None:
    call = step.model_call
    if name == _LEGACY_MODEL_SPAN:
        attributes[conventions.KIND] = "step"
    elif call and call.seconds_to_first_chunk is not None:
        attributes[conventions.TIME_TO_FIRST_CHUNK] = call.seconds_to_first_chunk
    if step.run.own_messages and (call or name == _LEGACY_MODEL_SPAN):
        remove_history(attributes, (call and call.own) or [])


class _RunLogs(LogRecordProcessor):
    def on_emit(self, log_record: ReadWriteLogRecord) -> None:
        with harmless():
            record = log_record.log_record
            step = current_step(record.context)
            if step is None:
                return
            attributes = cast(MutableMapping[str, Any], record.attributes)
            attributes[conventions.CAPTURE_MODE] = step.run.mode
            call = step.model_call
            if call is None or record.event_name not in (_MESSAGE_LOG, conventions.CONTENT_EVENT):
                return
            step.reach_model()
            if call.own is None:
                return
            remove_history(attributes, call.own)
            if record.event_name == _MESSAGE_LOG and not _next_message_is_own(call):
                record.body = {"content": "<elided>"}

    def shutdown(self) -> None:
        pass

    def force_flush(self, timeout_millis: int = 30_000) -> bool:
        return True


def _next_message_is_own(call: ModelCall) -> bool:
    index = call.messages_logged
    call.messages_logged += 1
    return call.own is not None and index < len(call.own) and call.own[index]
