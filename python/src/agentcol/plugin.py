"""The ADK plugin. It raises nothing, and changes nothing but for the budget guard."""

import time
from collections.abc import Iterable
from typing import Any
from weakref import WeakKeyDictionary

from google.adk.agents import BaseAgent, InvocationContext, LlmAgent, RunConfig
from google.adk.agents.callback_context import CallbackContext
from google.adk.events import Event
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.plugins import BasePlugin
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.tool_context import ToolContext
from google.genai import types
from opentelemetry import trace

from agentcol import adk_private, conventions
from agentcol.actions import blocked, reason_text, record
from agentcol.budget import close_if_paused, refuse_if_paused, stop_after_refusal
from agentcol.content import is_wanted, send_or_hold
from agentcol.events import record_agent_event, record_user_event
from agentcol.harmless import harmless
from agentcol.held import HeldContent
from agentcol.history import OwnMessages
from agentcol.live import record_live_call
from agentcol.messages import request_content, response_content
from agentcol.mode import RunTelemetry
from agentcol.on_demand import learn_captures
from agentcol.processors import adopt, join_sdk
from agentcol.run import Block, ModelCall, Run, Step, ancestry_of, bind_context, current_step
from agentcol.signals import flush_on_sigterm
from agentcol.tools import note_failure, note_result, tool_step

DEFAULT_TRACKED_STATE = ("current_step", "pending_signals", "escalation_reason", "transfer_reason")

# The author of the event with which ADK ends a run that a `before_run_callback` answered.
_HALTED_RUN_AUTHOR = "model"
_MAX_CHUNKS = 1024


class AgentcolPlugin(BasePlugin):
    """List it first: a plugin that returns a value hides that callback from later ones.

    Args:
        track_state: State keys whose values are safe to send in every capture mode.
        guard_budget: Refuse model calls while the collector has paused whom they are made for.
        capture_on_failure: Hold each run's content in memory, and send it only if the run fails,
            escalates or has a step blocked.
        capture_on_demand: Send the content that an admin asks for with `agentcol capture`.
    """

    def __init__(
        self,
        *,
        track_state: Iterable[str] = DEFAULT_TRACKED_STATE,
        guard_budget: bool = False,
        capture_on_failure: bool = False,
        capture_on_demand: bool = False,
    ) -> None:
        super().__init__(name="agentcol")
        if isinstance(track_state, str):
            raise TypeError(f"track_state takes a list of keys: use [{track_state!r}]")
        self._tracked = frozenset(track_state)
        self._guard_budget = guard_budget
        self._capture_on_failure = capture_on_failure
        self._capture_on_demand = capture_on_demand
        self._roots: WeakKeyDictionary[object, Step] = WeakKeyDictionary()
        adk_private.check()
        with harmless():
            join_sdk()

    def _root(self, invocation: InvocationContext) -> Step:
        """The run's root step, which whichever callback comes first begins."""
        config = invocation.run_config or RunConfig()
        root = self._roots.get(config.telemetry) if config.telemetry else None
        # An AgentTool's run inherits its caller's configuration.
        if root and root.run.invocation_id == invocation.invocation_id:
            return root

        with harmless():
            join_sdk()
            # No earlier, so that a handler which is set at start-up finds the one that it expects.
            flush_on_sigterm()
        telemetry = RunTelemetry.following(config.telemetry)
        invocation.run_config = config.model_copy(update={"telemetry": telemetry})
        run = self._new_run(invocation, telemetry)
        # A live run has no root span: the current one is the caller's.
        span = trace.INVALID_SPAN if run.is_live else trace.get_current_span()
        ancestry = ancestry_of(trace.get_current_span())
        root = Step(run, run.agent, span.get_span_context(), ancestry, is_root=True)
        self._roots[telemetry] = root
        adopt(span, root)
        return root

    def _new_run(self, invocation: InvocationContext, telemetry: RunTelemetry) -> Run:
        outer = step.run if (step := current_step()) else None
        run = Run(
            mode=telemetry.resolved_content_capturing_mode.value,
            invocation_id=invocation.invocation_id,
            session_id=invocation.session.id,
            user_id=invocation.session.user_id,
            agent=invocation.agent.name if invocation.agent else invocation.app_name,
            is_live=invocation.live_request_queue is not None,
            outer=outer if outer and outer.user_id == invocation.session.user_id else None,
            forbids_more=telemetry.forbids_more or (outer is not None and outer.forbids_more),
        )
        if run.mode != "NO_CONTENT" and invocation.session.events:
            run.own_messages = OwnMessages()
        if run.mode == "NO_CONTENT" and not run.forbids_more:
            run.on_demand = self._capture_on_demand
            if self._capture_on_failure:
                run.held = HeldContent(run.outer.held if run.outer else None)
        return run

    async def on_user_message_callback(
        self, *, invocation_context: InvocationContext, user_message: types.Content
    ) -> None:
        with harmless():
            self._root(invocation_context)

    async def before_run_callback(self, *, invocation_context: InvocationContext) -> None:
        with harmless():
            root = self._root(invocation_context)
            await learn_captures(root)
            # The user's event, with a webhook's state delta, never reaches on_event_callback.
            events = invocation_context.session.events
            event = events[-1] if events else None
            if event and event.author == "user" and event.invocation_id == root.run.invocation_id:
                if root.run.own_messages:
                    root.run.own_messages.add(event.content)
                record_user_event(root, event, events, self._tracked)

    async def after_run_callback(self, *, invocation_context: InvocationContext) -> None:
        with harmless():
            # Any other run ends with its root span.
            if (run := self._root(invocation_context).run).is_live:
                run.end(has_raised=False)

    async def on_run_error_callback(
        self, *, invocation_context: InvocationContext, error: Exception
    ) -> None:
        with harmless():
            self._root(invocation_context).run.end(has_raised=True)

    async def on_event_callback(
        self, *, invocation_context: InvocationContext, event: Event
    ) -> None:
        if not event.partial:
            await self._record_event(invocation_context, event)
        with harmless():
            run = self._root(invocation_context).run
            if step := run.agent_of(event):
                if run.is_live:
                    record_live_call(step, event)
                if self._guard_budget:
                    stop_after_refusal(step, invocation_context, event)
                    await close_if_paused(step, invocation_context)

    async def _record_event(self, invocation_context: InvocationContext, event: Event) -> None:
        with harmless():
            root = self._root(invocation_context)
            run = root.run
            await learn_captures(root)
            if run.own_messages:
                run.own_messages.add(event.content)
            if event.author == "user":
                record_user_event(root, event, invocation_context.session.events, self._tracked)
                return
            step = run.agent_of(event)
            if step is None and event.author == _HALTED_RUN_AUTHOR and not event.node_info.path:
                step = root
                block = root.block = root.block or Block("before_run_callback")
                record(root, "agent", blocked(block), reason_text(block.reason), target=root.author)
            step = step or Step(run, event.author, root.span_context, root.ancestry)
            record_agent_event(step, event, self._tracked)

    async def before_agent_callback(
        self, *, agent: BaseAgent, callback_context: CallbackContext
    ) -> None:
        with harmless():
            invocation = callback_context.get_invocation_context()
            run = self._root(invocation).run
            span = trace.get_current_span()
            step = Step(run, agent.name, span.get_span_context(), ancestry_of(span))
            step.callback_actions = callback_context.actions
            run.agents[agent.name, invocation.branch] = step
            adopt(span, step)
            bind_context(step)
            if self._guard_budget and isinstance(agent, LlmAgent):
                await close_if_paused(step, invocation)

    async def before_model_callback(
        self, *, callback_context: CallbackContext, llm_request: LlmRequest
    ) -> LlmResponse | None:
        step = current_step()
        if step is None:
            return None
        with harmless():
            call = step.model_call = ModelCall(llm_request, callback_context.actions)
            await learn_captures(step)
            if is_wanted(step):
                call.content = request_content(
                    llm_request, callback_context.get_invocation_context()
                )
        with harmless():
            if self._guard_budget:
                return await refuse_if_paused(step, callback_context)
        return None

    async def after_model_callback(
        self, *, callback_context: CallbackContext, llm_response: LlmResponse
    ) -> None:
        with harmless():
            step = current_step()
            if step is None or (call := step.model_call) is None:
                return
            step.reach_model()
            if llm_response.partial and call.seconds_to_first_chunk is None:
                call.seconds_to_first_chunk = time.monotonic() - call.started
            if is_wanted(step):
                _note_response(step, call, llm_response)
            # A refusal arrives as an ordinary response, whose span has already ended well.
            if code := llm_response.error_code:
                content = reason_text(llm_response.error_message)
                record(step, "error", {conventions.ERROR_TYPE: code}, content)

    async def on_model_error_callback(
        self, *, callback_context: CallbackContext, llm_request: LlmRequest, error: Exception
    ) -> None:
        with harmless():
            if (step := current_step()) and (call := step.model_call):
                step.reach_model()
                send_or_hold(step, call.span_context, response_content(call.chunks))

    async def before_tool_callback(
        self, *, tool: BaseTool, tool_args: dict[str, Any], tool_context: ToolContext
    ) -> None:
        with harmless():
            tool_step(tool_args)

    async def after_tool_callback(
        self,
        *,
        tool: BaseTool,
        tool_args: dict[str, Any],
        tool_context: ToolContext,
        result: dict[str, Any],
    ) -> None:
        with harmless():
            if step := tool_step(tool_args):
                note_result(step, tool, tool_context, result)

    async def on_tool_error_callback(
        self,
        *,
        tool: BaseTool,
        tool_args: dict[str, Any],
        tool_context: ToolContext,
        error: Exception,
    ) -> None:
        with harmless():
            if step := tool_step(tool_args):
                note_failure(step, error)


def _note_response(step: Step, call: ModelCall, response: LlmResponse) -> None:
    parts = (response.content and response.content.parts) or []
    if not response.partial:
        # A whole response repeats the chunks before it.
        send_or_hold(step, call.span_context, response_content(parts or call.chunks))
        call.chunks = []
    elif len(call.chunks) < _MAX_CHUNKS:
        call.chunks += parts
