import { type CaptureMode, intersectModes, parseCaptureMode } from '../../conventions.js';
import { KEY } from '../../dialects/keys.js';
import { textOf } from '../index/attribute.js';
import type { Part } from '../index/part.js';
import { createTextMemo } from '../text-memo.js';

const modeNamed = createTextMemo((text) => parseCaptureMode(text) ?? 'NO_CONTENT');

/** The mode that the attributes from `first` on ask for. An unknown value asks for none, and two for what both allow. */
export function askedMode(first: Part | undefined): CaptureMode | undefined {
  let mode: CaptureMode | undefined;
  for (let part = first; part !== undefined; part = part.next) {
    if (part.key.slot !== KEY.captureMode.slot) continue;
    const asked = modeNamed(textOf(part) ?? '');
    mode = intersectModes(asked, mode ?? asked);
  }
  return mode;
}
