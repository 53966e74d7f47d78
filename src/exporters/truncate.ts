// Makes one record fit a request. This is rare, so it works on decoded objects.
import type { Type } from 'protobufjs';

/** Set on a span, log record or data point that lost something here. */
const TRUNCATED = { key: 'agentcol.truncated', value: { boolValue: true } };
/** Shorter values are names and ids, and stay whole. */
const MIN_KEPT_BYTES = 256;
/** Follows a cut text, and takes at most so many bytes. */
const NOTE = /…\[truncated from \d+ bytes\]$/;
const NOTE_BYTES = 48;
const CONTINUATION_MASK = 0xc0;
const CONTINUATION = 0x80;

/** The lists that may lose their end, and where that is counted. */
const DROPPED_COUNT: Record<string, string | undefined> = {
  attributes: 'droppedAttributesCount',
  events: 'droppedEventsCount',
  links: 'droppedLinksCount',
  values: undefined,
  exemplars: undefined,
};

type Decoded = Record<string, unknown>;

interface Slot {
  readonly owner: Decoded;
  readonly key: string;
  /** Bytes of a text, or items of a list. */
  readonly size: number;
}

function findSlots(owner: Decoded, texts: Slot[], lists: Slot[]): void {
  for (const [key, value] of Object.entries(owner)) {
    if (typeof value === 'string' || value instanceof Uint8Array) {
      const size = Buffer.byteLength(value);
      if (size > MIN_KEPT_BYTES) texts.push({ owner, key, size });
    } else if (typeof value === 'object' && value !== null) {
      if (Array.isArray(value) && key in DROPPED_COUNT) lists.push({ owner, key, size: value.length });
      findSlots(value as Decoded, texts, lists);
    }
  }
}

/** The length to which the longest texts must shrink so that `excess` bytes go, sparing the shorter ones. */
function commonLength(longestFirst: readonly Slot[], excess: number): number {
  let total = 0;
  for (const [index, { size }] of longestFirst.entries()) {
    total += size;
    const length = Math.floor((total - excess) / (index + 1));
    if (length >= (longestFirst[index + 1]?.size ?? MIN_KEPT_BYTES)) return length;
  }
  return MIN_KEPT_BYTES;
}

function cutText({ owner, key, size }: Slot, length: number): void {
  const value = owner[key] as string | Uint8Array;
  if (typeof value !== 'string') {
    owner[key] = value.subarray(0, length);
    return;
  }
  const bytes = Buffer.from(value);
  let end = length - NOTE_BYTES;
  while ((bytes.readUInt8(end) & CONTINUATION_MASK) === CONTINUATION) end--;
  // A text that is cut a second time still tells its first size.
  const note = NOTE.exec(value.slice(-NOTE_BYTES))?.[0] ?? `…[truncated from ${size} bytes]`;
  owner[key] = bytes.toString('utf8', 0, end) + note;
}

function cutList({ owner, key, size }: Slot, length: number): void {
  owner[key] = (owner[key] as unknown[]).slice(0, length);
  const count = DROPPED_COUNT[key];
  if (count !== undefined) owner[count] = Number(owner[count] ?? 0) + size - length;
}

/** Cuts the longest values first, then the longest lists. The result is over `limit` only if nothing else can go. */
export function truncate(type: Type, bytes: Buffer, limit: number): Buffer {
  const message = type.decode(bytes) as unknown as Decoded;
  if (Array.isArray(message.attributes)) {
    message.attributes = message.attributes.filter(({ key }) => key !== TRUNCATED.key);
  }
  const encode = (): Buffer => {
    const { attributes } = message;
    const marked = Array.isArray(attributes) ? { ...message, attributes: [...attributes, TRUNCATED] } : message;
    const encoded = type.encode(marked).finish();
    return Buffer.from(encoded.buffer, encoded.byteOffset, encoded.length);
  };
  const texts: Slot[] = [];
  const lists: Slot[] = [];
  findSlots(message, texts, lists);

  texts.sort((left, right) => right.size - left.size);
  const markBytes = TRUNCATED.key.length + NOTE_BYTES;
  const length = commonLength(texts, bytes.length + markBytes - limit);
  for (const text of texts) if (text.size > length) cutText(text, length);

  let result = encode();
  let items = lists.reduce((longest, { size }) => Math.max(longest, size), 0);
  while (result.length > limit && items > 0) {
    items = Math.floor(items / 2);
    for (const { owner, key } of lists) {
      const size = (owner[key] as unknown[]).length;
      if (size > items) cutList({ owner, key, size }, items);
    }
    result = encode();
  }
  return result;
}
