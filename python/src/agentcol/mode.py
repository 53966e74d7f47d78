"""Decides a run's capture mode, and makes ADK's own telemetry follow that decision."""

from typing import Self

from google.adk.telemetry import ContentCapturingMode, TelemetryConfig
from opentelemetry.sdk.resources import OTELResourceDetector
from pydantic import PrivateAttr

from agentcol import adk_private, conventions
from agentcol.connection import resource_attributes, variable

# The first that is set wins. ADK itself knows only the second.
_CAPTURE_VARIABLES = (
    "OTEL_INSTRUMENTATION_GENAI_CAPTURE_CONTENT",
    "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT",
)
_TRUE = ("TRUE", "1")


def environment_mode() -> str:
    # An application may build its resource without reading OTEL_RESOURCE_ATTRIBUTES.
    resource = {**resource_attributes(), **OTELResourceDetector().detect().attributes}
    text = next(filter(None, map(variable, _CAPTURE_VARIABLES)), None)
    return mode_named(text or resource.get(conventions.CAPTURE_MODE))


def mode_named(text: object) -> str:
    name = str(text).strip().upper()
    if name in _TRUE:
        return "EVENT_ONLY"
    return name if name in ContentCapturingMode.__members__ else "NO_CONTENT"


class RunTelemetry(TelemetryConfig):
    """The caller's `TelemetryConfig`, for one run. Its identity stands for that run."""

    __eq__ = object.__eq__
    __hash__ = object.__hash__

    _agentcol_mode: ContentCapturingMode = PrivateAttr(ContentCapturingMode.NO_CONTENT)
    _agentcol_forbids_more: bool = PrivateAttr(False)

    @classmethod
    def following(cls, config: TelemetryConfig | None) -> Self:
        fields = dict(config or {})
        if not adk_private.CAN_SWITCH_FEATURES:
            # The public way also switches off what the environment has opted in to.
            features = fields.get("experimental_features_opt_in") or ()
            fields["experimental_features_opt_in"] = {*features, "reasoning"}
        telemetry = cls(**fields)
        is_locked = variable("ADK_TELEMETRY_IGNORE_RUN_CONFIG").upper() in _TRUE
        asked = None if is_locked else telemetry.capture_message_content
        telemetry._agentcol_mode = asked or ContentCapturingMode(environment_mode())
        telemetry._agentcol_forbids_more = is_locked or asked is ContentCapturingMode.NO_CONTENT
        return telemetry

    @property
    def forbids_more(self) -> bool:
        """Whether the RunConfig or the lock rules out capture on failure and on demand."""
        return self._agentcol_forbids_more

    @property
    def resolved_content_capturing_mode(self) -> ContentCapturingMode:
        return self._agentcol_mode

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
