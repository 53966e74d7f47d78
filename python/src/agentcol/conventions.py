"""The part of the collector's vocabulary (src/conventions.ts) that this plugin sends."""

import re

CAPTURE_MODE = "agentcol.capture.mode"
CAPTURE_TRIGGER = "agentcol.capture.trigger"
KIND = "agentcol.action.kind"
OUTCOME = "agentcol.action.outcome"
WAITS_FOR = "agentcol.action.waits_for"
INVOCATION_ID = "agentcol.invocation.id"
SESSION = "gen_ai.conversation.id"
USER = "user.id"
AGENT = "gen_ai.agent.name"
ERROR_TYPE = "error.type"

REQUEST_MODEL = "gen_ai.request.model"
INPUT_TOKENS = "gen_ai.usage.input_tokens"
OUTPUT_TOKENS = "gen_ai.usage.output_tokens"
CACHED_TOKENS = "gen_ai.usage.cache_read.input_tokens"
REASONING_TOKENS = "gen_ai.usage.reasoning.output_tokens"
TIME_TO_FIRST_CHUNK = "gen_ai.response.time_to_first_chunk"

TOOL = "gen_ai.tool.name"
TOOL_CALL_ID = "gen_ai.tool.call.id"
ARGUMENT_TYPES = "agentcol.tool.arguments.types"
ARGUMENT_FINGERPRINT = "agentcol.tool.arguments.fingerprint"
SKIP_SUMMARIZATION = "agentcol.tool.skip_summarization"
HANDS_OFF = "agentcol.tool.hands_off"
HANDOFF_TARGET = "gen_ai.transfer.target.name"

POLICY = "agentcol.policy.name"
REASON_CODE = "agentcol.reason.code"
STATE_KEYS = "agentcol.state.keys"
TRACKED_STATE_PREFIX = "agentcol.state.tracked."
ARTIFACT_NAMES = "agentcol.artifact.names"
ARTIFACT_VERSIONS = "agentcol.artifact.versions"
MESSAGE_ROLE = "agentcol.message.role"
EVALUATION_NAME = "gen_ai.evaluation.name"
EVALUATION_SCORE = "gen_ai.evaluation.score.value"
EVALUATION_LABEL = "gen_ai.evaluation.score.label"

# Content, which goes only where the run's mode allows.
SYSTEM = "gen_ai.system_instructions"
INPUT = "gen_ai.input.messages"
OUTPUT = "gen_ai.output.messages"
ARGUMENTS = "gen_ai.tool.call.arguments"
RESULT = "gen_ai.tool.call.result"
STATE_DELTA = "agentcol.state.delta"
REASON = "agentcol.reason.text"
EVALUATION_EXPLANATION = "gen_ai.evaluation.explanation"
EXCEPTION_MESSAGE = "exception.message"
CONTENT_EVENT = "gen_ai.client.inference.operation.details"

HOOKS_SCOPE = "agentcol"
TEMP_PREFIX = "temp:"
# The `error_code` of the event with which the plugin stops a paused agent.
AGENT_PAUSED = "AGENT_PAUSED"
# ADK's own call to ask the client for credentials. Neither it nor its answer is ever recorded.
CREDENTIAL_REQUEST = "adk_request_credential"

_LABEL = re.compile(r"[\w.:/-]{1,64}", re.ASCII)


def is_label(value: object) -> bool:
    """Whether the value is a label such as `high_value_refund` rather than prose."""
    return isinstance(value, str) and _LABEL.fullmatch(value) is not None
