import { byteSet, GREATER, hasWord, isAt, LESS, peek, SLASH, skip, skipBack } from './ascii.js';
import type { Passage } from './detectors/passage.js';
import { markerEnd, REASONING_MARKER } from './markers.js';
import type { Policy } from './policy.js';

const NAME_BYTES = byteSet(/[\w.:-]/);
const TEXT_BYTES = byteSet(/[^<]/);
const MAX_NAME_BYTES = 64;
/** "Between <thinking> and </thinking>" is an instruction. */
const MIN_REASONING_BYTES = 8;
const THINK_END = '</think>';
/** What stands before a tag that is only spoken of. */
const BEFORE_MENTION = byteSet(/[ "'`]/);
const REASONING_TAGS = ['think>', 'thinking>', 'reasoning>', 'thought>'];

/**
 * At a `<`: `<think>...</think>`, as open models write their reasoning, and `<password>...</password>`. Returns where
 * scanning goes on, 0, or -1 if no reasoning tag closes in the rest of the passage.
 */
export function findTagged(passage: Passage, policy: Policy, open: number, mayClose: boolean): number {
  const { bytes } = passage;
  const removesReasoning = passage.use === 'content' && !policy.keepReasoning;
  if (removesReasoning && hasWord(passage, open, THINK_END)) return removeLeadingReasoning(passage, open);
  const nameEnd = skip(NAME_BYTES, bytes, open + 1, Math.min(passage.end, open + MAX_NAME_BYTES));
  if (peek(passage, nameEnd) !== GREATER || nameEnd === open + 1) return 0;
  const start = nameEnd + 1;
  if (markerEnd(passage, start) > 0 && hasWord(passage, markerEnd(passage, start), '</')) return 0;
  if (isReasoningTag(passage, open + 1)) {
    return mayClose && removesReasoning ? removeReasoning(passage, open, start) : 0;
  }
  const key = policy.keyAt(bytes, open + 1, nameEnd);
  if (!key.direct || key.role === 'temp') return 0;
  const end = skip(TEXT_BYTES, bytes, start, passage.end);
  if (end === start || peek(passage, end) !== LESS || peek(passage, end + 1) !== SLASH) return 0;
  passage.redact(key.role === 'custom' ? 'custom' : 'credential', start, end);
  return 0;
}

const isReasoningTag = (passage: Passage, at: number): boolean =>
  REASONING_TAGS.some((tag) => hasWord(passage, at, tag));

/** Many chat templates put the opening tag in the prompt, so that the answer has only the closing one. */
function removeLeadingReasoning(passage: Passage, close: number): number {
  const { start } = passage;
  if (isAt(BEFORE_MENTION, passage, close - 1)) return 0;
  const isFirstTag = skipBack(TEXT_BYTES, passage.bytes, close, start) === start;
  if (!isFirstTag || close - start < MIN_REASONING_BYTES || markerEnd(passage, start) === close) return 0;
  return passage.replace('reasoning', start, close, REASONING_MARKER) + THINK_END.length;
}

function removeReasoning(passage: Passage, open: number, start: number): number {
  let end = skip(TEXT_BYTES, passage.bytes, start, passage.end);
  while (end < passage.end && !(peek(passage, end + 1) === SLASH && isReasoningTag(passage, end + 2))) {
    end = skip(TEXT_BYTES, passage.bytes, end + 1, passage.end);
  }
  // A tag that never closes is reasoning that was cut off only if the text begins with it.
  if (end === passage.end && open > passage.start) return -1;
  if (end - start < MIN_REASONING_BYTES || markerEnd(passage, start) === end) return 0;
  return passage.replace('reasoning', start, end, REASONING_MARKER);
}
