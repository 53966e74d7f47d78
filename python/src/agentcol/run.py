"""What the plugin knows of a run in progress, and how a span or log record finds it.

Everything is held weakly, by ADK's spans and contexts, so that a run which is cancelled or
abandoned leaves nothing behind.
"""

import secrets
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary, WeakValueDictionary

from google.adk.events import Event, EventActions
from google.adk.models.llm_request import LlmRequest
from google.genai import types
from opentelemetry import context, trace

from agentcol import conventions
from agentcol.held import HeldContent
from agentcol.history import OwnMessages
from agentcol.values import Value

Attributes = dict[str, Value]
# The live attributes of a span and of those above it, the nearest first. Labels come from them.
Ancestry = tuple[Mapping[str, object], ...]

# Bounds what a span keeps alive where each span is started under the one before it.
_MAX_ANCESTORS = 32


@dataclass(eq=False)
class Run:
    mode: str
    invocation_id: str
    session_id: str
    user_id: str
    agent: str
    is_live: bool
    # The same user's run in which this one started, as an AgentTool's does.
    outer: "Run | None"
    # Whether this run, or one around it, rules out capture on failure and on demand.
    forbids_more: bool
    # These two only under NO_CONTENT.
    held: HeldContent | None = None
    on_demand: bool = False
    # Whether the last event that said anything had an `error_code`.
    ends_in_error: bool = False
    # None when the session holds no earlier run.
    own_messages: OwnMessages | None = None
    salt: bytes = field(default_factory=lambda: secrets.token_bytes(16))
    # The ids of tool calls that asked for a handoff, by target, until their event arrives.
    handoff_calls: dict[str, str] = field(default_factory=dict)
    # The agents whose model call a pause has refused.
    refused_agents: set[str] = field(default_factory=set)
    # The running agents, by name and branch.
    agents: WeakValueDictionary[tuple[str, str | None], "Step"] = field(
        default_factory=WeakValueDictionary
    )

    @property
    def outermost(self) -> "Run":
        return self.outer.outermost if self.outer else self

    def agent_of(self, event: Event) -> "Step | None":
        if self.is_live and event.branch is None:
            # A live model's events name no branch.
            return next(
                (step for step in self.agents.values() if step.author == event.author), None
            )
        return self.agents.get((event.author, event.branch))

    def end(self, has_raised: bool) -> None:
        if self.held:
            self.held.end(has_raised or self.ends_in_error)

    @property
    def identity(self) -> Attributes:
        return {
            conventions.INVOCATION_ID: self.invocation_id,
            conventions.SESSION: self.session_id,
            conventions.USER: self.user_id,
        }


@dataclass(frozen=True)
class Block:
    policy: str
    reason: str | None = None


@dataclass(eq=False)
class ModelCall:
    request: LlmRequest
    # In a live run, only the event of a before-callback's answer has this very object.
    callback_actions: EventActions
    started: float = field(default_factory=time.monotonic)
    # False for as long as a before-callback may still answer in the model's place.
    reached_model: bool = False
    seconds_to_first_chunk: float | None = None
    # For each message of the request, whether it is this run's. None when all are.
    own: list[bool] | None = None
    messages_logged: int = 0
    # For capture on failure and on demand: the request's content until the call has a span, that
    # span, and the chunks of a response that is not yet whole.
    content: dict[str, object] = field(default_factory=dict)
    span_context: trace.SpanContext = trace.INVALID_SPAN_CONTEXT
    chunks: list[types.Part] = field(default_factory=list)


@dataclass(eq=False)
class Step:
    """A run's root, an agent or a tool call. The spans started within it share it."""

    run: Run
    author: str
    span_context: trace.SpanContext
    ancestry: Ancestry
    is_root: bool = False
    model_call: ModelCall | None = None
    block: Block | None = None
    waits_for: str | None = None
    # Those of the agent's before-callbacks. ADK puts this very object in the event of their answer.
    callback_actions: EventActions | None = None
    # What ADK's span for this step gains as it ends; ADK writes most of its own only then.
    amendments: Attributes = field(default_factory=dict)
    was_overridden: Callable[[], bool] = bool
    # In a live run: the model's current turn, and the time of the last poll that the guard read.
    answering_since_ns: int | None = None
    has_turn_ended: bool = False
    checked_poll: float = 0

    def reach_model(self) -> None:
        """The callbacks have let the request through, so its messages are final."""
        call = self.model_call
        if call and not call.reached_model:
            call.reached_model = True
            call.started = time.monotonic()
            if self.run.own_messages:
                call.own = []  # Nothing is kept, should the comparison raise.
                call.own = self.run.own_messages.find_in(call.request.contents)


_steps: WeakKeyDictionary[trace.Span, Step] = WeakKeyDictionary()
_ancestries: WeakKeyDictionary[trace.Span, Ancestry] = WeakKeyDictionary()
_AGENT_STEP = context.create_key("agentcol.step")


def note_ancestry(span: trace.Span, parent: trace.Span) -> None:
    """The SDK keeps no way from a span to its parent's attributes."""
    _ancestries[span] = ancestry_of(parent)[:_MAX_ANCESTORS]


def ancestry_of(span: trace.Span) -> Ancestry:
    return (getattr(span, "attributes", {}), *_ancestries.get(span, ()))


def bind(span: trace.Span, step: Step) -> None:
    # The invalid span is one object that all runs share.
    if span.get_span_context().is_valid:
        _steps[span] = step


def bind_context(step: Step) -> None:
    """For log records under spans that were sampled out, which no span processor sees.

    ADK restores the context around each stretch of an agent's work, so there is no detach.
    """
    context.attach(context.set_value(_AGENT_STEP, step))


def step_of(span: trace.Span) -> Step | None:
    return _steps.get(span)


def current_step(otel_context: context.Context | None = None) -> Step | None:
    step = step_of(trace.get_current_span(otel_context)) or context.get_value(
        _AGENT_STEP, otel_context
    )
    return step if isinstance(step, Step) else None
