"""Decides a run's capture mode, and makes ADK's own telemetry follow that decision."""

import os
from typing import Self

from google.adk.telemetry import ContentCapturingMode, TelemetryConfig
from opentelemetry import trace
from opentelemetry.sdk.resources import OTELResourceDetector, Resource

from agentcol import conventions

# ADK itself knows only the second, and not the resource's attribute.
_CAPTURE_VARIABLES = (
    "OTEL_INSTRUMENTATION_GENAI_CAPTURE_CONTENT",
    "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT",
)


def _mode_in_environment() -> str:
    """The first that is set: a capture variable, the resource's variable, the SDK's resource."""
    for name in _CAPTURE_VARIABLES:
        if text := os.getenv(name, "").strip():
            return text
    own: Resource = getattr(trace.get_tracer_provider(), "resource", Resource.get_empty())
    for resource in (OTELResourceDetector().detect(), own):
        if text := str(resource.attributes.get(conventions.CAPTURE_MODE, "")).strip():
            return text
    return ""


class RunTelemetry(TelemetryConfig):
    """The caller's `TelemetryConfig`, for one run. Its identity stands for that run."""

    __eq__ = object.__eq__
    __hash__ = object.__hash__

    @classmethod
    def following(cls, config: TelemetryConfig | None) -> Self:
        telemetry = cls(**dict(config or {}))
        if text := _mode_in_environment().upper():
            name = "EVENT_ONLY" if text in ("TRUE", "1") else text
            modes = ContentCapturingMode.__members__
            telemetry._env_content_capturing_mode = modes.get(name, ContentCapturingMode.NO_CONTENT)
        return telemetry

    @property
    def should_add_content_to_legacy_spans(self) -> bool:
        """Without a per-run mode, ADK's schema 1 would send all content whatever the variable."""
        return (
            super().should_add_content_to_legacy_spans
            and self.should_add_content_to_experimental_spans
        )

    def _experimental_feature_enabled(self, feature: str) -> bool:
        """Without `reasoning`, ADK sends thoughts as plain text, which no collector can remove."""
        return feature == "reasoning" or super()._experimental_feature_enabled(feature)  # type: ignore[arg-type]
