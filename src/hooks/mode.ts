import { ATTR, CAPTURE_MODES, CAPTURE_VARIABLES, type CaptureMode, parseCaptureMode } from '../conventions.js';
import { warnOnce } from './safely.js';
import { resourceValue } from './sdk/resource.js';

export interface TelemetryConfig {
  /** Where this run's prompts, arguments and results may appear. It beats the environment. */
  readonly captureMessageContent?: CaptureMode | undefined;
}

export interface RunConfig {
  readonly telemetry?: TelemetryConfig | undefined;
}

/** The ways in which a run whose mode is NO_CONTENT may send content all the same. */
export interface CaptureOptions {
  /** Hold each run's content in memory, and send it only if the run fails, escalates or has a step blocked. */
  readonly captureOnFailure?: boolean | undefined;
  /** Send the content that an admin of the collector asks for with `agentcol capture`. */
  readonly captureOnDemand?: boolean | undefined;
}

function parse(value: unknown, source: string): CaptureMode {
  const mode = parseCaptureMode(String(value));
  if (!mode) warnOnce(`${source} is none of ${CAPTURE_MODES.join(', ')}, so no content is captured.`);
  return mode ?? 'NO_CONTENT';
}

export function environmentMode(): CaptureMode {
  for (const variable of CAPTURE_VARIABLES) {
    const value = process.env[variable]?.trim();
    if (value) return parse(value, variable);
  }
  const onResource = resourceValue(ATTR.captureMode);
  return onResource ? parse(onResource, `The resource's ${ATTR.captureMode}`) : 'NO_CONTENT';
}

const isLocked = (): boolean => /^(true|1)$/i.test(process.env.ADK_TELEMETRY_IGNORE_RUN_CONFIG?.trim() ?? '');

/** Whether the RunConfig or the operator's lock has the last word, so that nothing is captured on failure or on demand. */
export function forbidsMore(runConfig: RunConfig | undefined): boolean {
  return isLocked() || (runConfig?.telemetry?.captureMessageContent != null && modeOf(runConfig) === 'NO_CONTENT');
}

export function modeOf(runConfig: RunConfig | undefined): CaptureMode {
  const asked = runConfig?.telemetry?.captureMessageContent;
  return asked == null || isLocked() ? environmentMode() : parse(asked, 'telemetry.captureMessageContent');
}
