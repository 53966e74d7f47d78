// `agentcol/hooks`: what runs inside the agent. It loads no server code, and not ADK either.
import type {} from '@google/adk';
import type { TelemetryConfig } from './mode.js';

export type { CaptureMode } from '../conventions.js';
export type { Evaluation, StateDelta, ToolResult } from './actions.js';
export { AgentcolPlugin } from './adk/plugin.js';
export {
  allow,
  block,
  type Ending,
  type HookOptions,
  type ModelInfo,
  type StepInfo,
  type ToolInfo,
} from './callbacks.js';
export { AgentPausedError } from './collector/budget.js';
export { type AgentEvent, type EventAnswer, sendEvent } from './collector/send-event.js';
export { type Feedback, type FeedbackAnswer, sendFeedback } from './collector/send-feedback.js';
export { createHooks, type Hooks, type RunOptions, type ToolCall } from './loop/hooks.js';
export type { ModelCall } from './loop/model.js';
export type { ModelReport } from './loop/model-report.js';
export type { RunConfig, TelemetryConfig } from './mode.js';
export * as record from './record.js';
export { DEFAULT_TRACK_STATE, type Verdict } from './scope.js';
export { AgentcolLogProcessor, AgentcolSpanProcessor } from './sdk/processors.js';
export { startTelemetry, type Telemetry, type TelemetryOptions } from './sdk/telemetry.js';
export type { Usage } from './usage.js';

// ADK passes this field along but does not declare it yet.
declare module '@google/adk' {
  interface RunConfig {
    telemetry?: TelemetryConfig;
  }
}
