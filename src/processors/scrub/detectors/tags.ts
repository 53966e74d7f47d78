import { charSet, groupsAt, isAt, matches } from '../chars.js';
import { markerEnd, REASONING_MARKER } from '../markers.js';
import type { Rules } from '../rules.js';
import type { Passage } from './passage.js';

const REASONING_TAG = /<(?:think|thinking|reasoning|thought)>/iy;
const REASONING_END = /(?=<\/(?:think|thinking|reasoning|thought)>)/gi;
const THINK_END = '</think>';
/** "Between <thinking> and </thinking>" is an instruction. */
const MIN_REASONING_BYTES = 8;
/** What stands before a tag that is only spoken of. */
const BEFORE_MENTION = charSet(/[ "'`]/);
const ELEMENT = /<([\w.:-]{1,64})>([^<]+)<\//y;

/** At a `<`: `<think>...</think>`, as open models write their reasoning, and `<password>...</password>`. */
export function findTagged(passage: Passage, rules: Rules, open: number): number {
  const { text } = passage;
  if (passage.use === 'content' && !rules.keepReasoning) {
    if (text.startsWith(THINK_END, open)) return removeLeadingReasoning(passage, open);
    if (matches(REASONING_TAG, text, open)) return removeReasoning(passage, open, REASONING_TAG.lastIndex);
  }
  const [, name, value] = groupsAt(ELEMENT, text, open);
  if (name === undefined || value === undefined || markerEnd(value, 0) === value.length) return 0;
  const { direct, role } = rules.keyOf(name);
  const start = open + `<${name}>`.length;
  if (direct && role !== 'temp' && role !== 'ambiguous')
    passage.redact(role === 'custom' ? 'custom' : 'credential', start, start + value.length);
  return 0;
}

function remove(passage: Passage, start: number, end: number): number {
  if (end - start < MIN_REASONING_BYTES || markerEnd(passage.text, start) === end) return 0;
  return passage.replace('reasoning', start, end, REASONING_MARKER);
}

/** Many chat templates put the opening tag in the prompt, so that the answer has only the closing one. */
function removeLeadingReasoning(passage: Passage, close: number): number {
  const { text } = passage;
  const isFirstTag = close > 0 && text.lastIndexOf('<', close - 1) < 0;
  return isFirstTag && !isAt(BEFORE_MENTION, text, close - 1) ? remove(passage, 0, close) : 0;
}

function removeReasoning(passage: Passage, open: number, start: number): number {
  const { text, done } = passage;
  if (start < done.reasoning) return 0;
  const isClosed = matches(REASONING_END, text, start);
  done.reasoning = isClosed ? REASONING_END.lastIndex : text.length;
  // A tag that never closes is reasoning that was cut off only if the text begins with it.
  return isClosed || open === 0 ? remove(passage, start, done.reasoning) : 0;
}
