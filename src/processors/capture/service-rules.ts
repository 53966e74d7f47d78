import { type LabelSettings, labelAttributes } from '../../config/labels.js';
import type { CaptureSettings } from '../../config/processors.js';
import type { CaptureMode } from '../../conventions.js';
import { KeyRules } from '../index/key-rules.js';
import type { Scrubber } from '../scrub/scrubber.js';

/**
 * What a record is held to where content is not allowed.
 * - `agent`: only listed keys stay.
 * - `other`: numbers stay too, and the constant parts of URLs, statements and messages.
 * - `redact_only`: everything stays, redacted.
 */
export type Strictness = 'agent' | 'other' | 'redact_only';

/** The capture settings of one service. */
export interface ServiceRules {
  readonly defaultMode: CaptureMode;
  readonly maxMode: CaptureMode;
  /** That of all but agent telemetry. */
  readonly strictness: Strictness;
  readonly keys: KeyRules;
}

/** Gives the rules of a service, and without one those that all others share. */
export function createServiceRules(
  capture: CaptureSettings,
  labels: LabelSettings,
  defaultMode: CaptureMode,
  scrubber: Scrubber,
): (service?: string) => ServiceRules {
  const labelKeys = new Set(Object.values(labelAttributes(labels)).flat());

  function rulesOf(own: Partial<CaptureSettings['services'][string]>): ServiceRules {
    // What a service says of itself wins over what is set for all, so its `redact_only` ends a general `strict`.
    const isStrict = own.strict ?? (capture.strict && own.redact_only !== true);
    // The keys of the built-in labels are listed ones, which stay only if they hold no prose.
    const keep = [...Object.values(labels).flat(), ...capture.keep, ...(own.keep ?? [])];
    const drop = [...capture.drop, ...(own.drop ?? [])];
    return {
      defaultMode: own.default ?? defaultMode,
      maxMode: own.max ?? capture.max,
      strictness: isStrict ? 'agent' : (own.redact_only ?? capture.redact_only) ? 'redact_only' : 'other',
      keys: new KeyRules({ keep, drop, labelKeys }, scrubber),
    };
  }
  const common = rulesOf({});
  const byService = new Map(Object.entries(capture.services).map(([service, own]) => [service, rulesOf(own)]));
  return (service) => (service === undefined ? undefined : byService.get(service)) ?? common;
}
