"""What an agent's callbacks and tools can add. Outside a run, these do nothing."""

from opentelemetry import trace

from agentcol import conventions
from agentcol.actions import reason_text, record
from agentcol.content import add_content
from agentcol.harmless import harmless
from agentcol.run import Attributes, Block, current_step


def record_block(policy: str, reason: str | None = None) -> None:
    """Names the policy, from a before-callback that is about to override its step.

    A reason that is a label, such as `over_limit`, is always sent; prose is content.
    """
    with harmless():
        if step := current_step():
            step.block = Block(policy, reason)
            # A blocked model call has no span yet; it takes its reason along when it gets one.
            if step.model_call is None:
                add_content(step, trace.get_current_span(), reason_text(reason))


def record_evaluation(
    name: str, score: float, *, label: str | None = None, explanation: str | None = None
) -> None:
    """Records a score for the current agent. The explanation is content."""
    with harmless():
        if step := current_step():
            attributes: Attributes = {
                conventions.EVALUATION_NAME: name,
                conventions.EVALUATION_SCORE: float(score),
            }
            if label:
                attributes[conventions.EVALUATION_LABEL] = label
            content = {conventions.EVALUATION_EXPLANATION: explanation} if explanation else {}
            record(step, "evaluation", attributes, content, target=name)
