import type { CaptureSettings } from '../config/processors.js';
import { ATTR, type CaptureMode } from '../conventions.js';
import { type Attribute, detached } from './attribute.js';
import { keyList } from './key-lists.js';
import { createKeyRules, type KeyRules } from './key-rules.js';
import type { Scrubber } from './scrub/scrubber.js';
import { createSettled, type Settled } from './settled.js';
import { createTextMemo } from './text-memo.js';

/** The capture settings of one service. */
export interface Policy extends KeyRules, Settled {
  readonly defaultMode: CaptureMode;
  readonly maxMode: CaptureMode;
  readonly strict: boolean;
  /** The attribute for a tool's `name:type` entries, which are given one a line. Most calls repeat an earlier one's. */
  readonly argumentTypes: (lines: string) => Attribute;
}

function createPolicy(settings: CaptureSettings, defaultMode: CaptureMode, scrubber: Scrubber): Policy {
  const rules = createKeyRules(settings, scrubber);
  const argumentTypes = createTextMemo((lines) =>
    detached(keyList(rules.ruleNamed(ATTR.argumentTypes), lines.split('\n'), rules)),
  );
  return {
    argumentTypes,
    defaultMode,
    maxMode: settings.max,
    strict: settings.strict,
    ...rules,
    ...createSettled(rules, scrubber),
  };
}

export interface Policies {
  readonly common: Policy;
  of(service: string): Policy;
}

export function createPolicies(capture: CaptureSettings, defaultMode: CaptureMode, scrubber: Scrubber): Policies {
  const common = createPolicy(capture, defaultMode, scrubber);
  const byService = new Map<string, Policy>();
  for (const [service, own] of Object.entries(capture.services)) {
    const settings = {
      ...capture,
      max: own.max ?? capture.max,
      strict: own.strict ?? capture.strict,
      keep: [...capture.keep, ...own.keep],
      drop: [...capture.drop, ...own.drop],
    };
    byService.set(service, createPolicy(settings, own.default ?? defaultMode, scrubber));
  }
  return { common, of: (service) => byService.get(service) ?? common };
}
