"""What an agent's callbacks and tools can add. Outside a run, these record nothing."""

from opentelemetry import trace

from agentcol import conventions
from agentcol.actions import reason_text, record
from agentcol.content import add_content
from agentcol.harmless import harmless, warn_once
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
    """Records a score for the current agent. The explanation is content, as is a label in prose."""
    with harmless():
        step = current_step()
        if step is None:
            warn_once(
                "record_evaluation() was called outside a run, and was not recorded."
                " To score a run later, call send_feedback(run_id, name, score)."
            )
            return
        attributes: Attributes = {
            conventions.EVALUATION_NAME: name,
            conventions.EVALUATION_SCORE: float(score),
        }
        if label and conventions.is_label(label):
            attributes[conventions.EVALUATION_LABEL] = label
        else:
            explanation = explanation or label
        content = {conventions.EVALUATION_EXPLANATION: explanation} if explanation else {}
        record(step, "evaluation", attributes, content, target=name)
