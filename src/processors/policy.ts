import type { CaptureSettings } from '../config/processors.js';
import type { CaptureMode } from '../conventions.js';
import { KeyRules } from './key-rules.js';
import type { Scrubber } from './scrub/scrubber.js';
import { Settled } from './settled.js';

/** The capture settings of one service. */
export interface Policy {
  readonly defaultMode: CaptureMode;
  readonly maxMode: CaptureMode;
  readonly strict: boolean;
  readonly rules: KeyRules;
  readonly settled: Settled;
}

export interface Policies {
  readonly common: Policy;
  of(service: string): Policy;
}

export function createPolicies(
  capture: CaptureSettings,
  labelKeys: ReadonlySet<string>,
  defaultMode: CaptureMode,
  scrubber: Scrubber,
): Policies {
  const settled = new Settled(scrubber);
  const createPolicy = (settings: CaptureSettings, mode: CaptureMode): Policy => ({
    defaultMode: mode,
    maxMode: settings.max,
    strict: settings.strict,
    rules: new KeyRules(settings, labelKeys, scrubber),
    settled,
  });
  const common = createPolicy(capture, defaultMode);
  const byService = new Map<string, Policy>();
  for (const [service, own] of Object.entries(capture.services)) {
    const settings = {
      ...capture,
      max: own.max ?? capture.max,
      strict: own.strict ?? capture.strict,
      keep: [...capture.keep, ...own.keep],
      drop: [...capture.drop, ...own.drop],
    };
    byService.set(service, createPolicy(settings, own.default ?? defaultMode));
  }
  return { common, of: (service) => byService.get(service) ?? common };
}
