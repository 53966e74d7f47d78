"""The private names of ADK that the plugin uses. If ADK renames one, the agent still runs."""

import importlib
from typing import Any

from google.adk.telemetry import TelemetryConfig
from opentelemetry import context

from agentcol.harmless import warn_once


def _find(module: str, name: str) -> Any:
    try:
        return getattr(importlib.import_module(module), name, None)
    except ImportError:
        return None


_TOOL_KEY = _find("google.adk.telemetry._instrumentation", "_TOOL_EXECUTION_TELEMETRY_KEY")
CAN_SWITCH_FEATURES = hasattr(TelemetryConfig, "_experimental_feature_enabled")


def tool_execution() -> object:
    """What ADK notes of the running tool call. None if that cannot be read."""
    return context.get_value(_TOOL_KEY) if _TOOL_KEY else None


def was_overridden(execution: object) -> bool:
    """A callback that answers for a tool is noted here alone, just before the span ends."""
    if execution is not None and not hasattr(execution, "response_source"):
        _warn_of_renaming()
    return getattr(execution, "response_source", None) == "before_tool_callback"


def check() -> None:
    if not (_TOOL_KEY and CAN_SWITCH_FEATURES):
        _warn_of_renaming()


def _warn_of_renaming() -> None:
    warn_once(
        "This release of ADK has renamed something that the agentcol plugin reads. The agent runs "
        "as before, but a tool call that a callback blocks without record_block() may be "
        "recorded as ok. Update the plugin."
    )
