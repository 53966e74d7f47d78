"""Reports what a Google ADK agent does, and each run's capture mode, over OpenTelemetry."""

from agentcol.api import record_block, record_evaluation
from agentcol.feedback import send_feedback
from agentcol.plugin import DEFAULT_TRACKED_STATE, AgentcolPlugin
from agentcol.send import send_event

__all__ = [
    "DEFAULT_TRACKED_STATE",
    "AgentcolPlugin",
    "record_block",
    "record_evaluation",
    "send_event",
    "send_feedback",
]
