// A Bloom filter of the ids and names in a block, by which a query for one of them passes over most blocks.
import { hashText } from '../../otlp/hash.js';
import { LABEL_PREFIX } from '../columns.js';
import type { Selection } from './table.js';
import { Names, NULL_CODE } from './vectors.js';

/** With these, about one name in 1,700 matches by chance. */
const BYTES_PER_NAME = 2;
const PROBES = 8;
const STEP_RANGE = 2 ** 24;
/** A run's lists need no entries, since a run lies in the block of its actions. */
// biome-ignore format: a list of names
const COLUMNS = new Set([
  'trace_id', 'run_id', 'invocation_id', 'session_id', 'run_session_id', 'user_id', 'service', 'agent', 'model', 'tool', 'error_type',
]);

/** Stops at the first bit for which `visit` is false. */
function everyBit(filter: Buffer, hash: number, visit: (byte: number, mask: number) => boolean): boolean {
  const bits = 8 * filter.length;
  const step = Math.floor(hash / STEP_RANGE) | 1;
  for (let probe = 0, bit = (hash >>> 1) % bits; probe < PROBES; probe++, bit = (bit + step) % bits) {
    if (!visit(bit >>> 3, 1 << (bit & 7))) return false;
  }
  return true;
}

function hashesOf({ columns, rows }: Selection): number[] {
  const hashes: number[] = [];
  for (const column of columns) {
    if (!(column instanceof Names && (COLUMNS.has(column.name) || column.name.startsWith(LABEL_PREFIX)))) continue;
    const { codes, names, length } = column;
    const isUsed = new Uint8Array(names.length);
    for (let index = 0; index < rows.length && (rows[index] as number) < length; index++)
      isUsed[codes[rows[index] as number] as number] = 1;
    for (let code = NULL_CODE + 1; code < names.length; code++)
      if (isUsed[code]) hashes.push(hashText(names[code] as string));
  }
  return hashes;
}

export function filterOf(tables: readonly Selection[]): Buffer {
  const lists = tables.map(hashesOf);
  // Runs and their actions have nearly the same names.
  const filter = Buffer.alloc(BYTES_PER_NAME * (1 + Math.max(...lists.map(({ length }) => length))));
  function setBit(byte: number, mask: number): boolean {
    (filter[byte] as number) |= mask;
    return true;
  }
  for (const hashes of lists) for (const hash of hashes) everyBit(filter, hash, setBit);
  return filter;
}

/** Gives the test of whether a filter may hold one name of each list. */
export function mayHold(lists: readonly (readonly string[])[]): (filter: Buffer) => boolean {
  const hashes = lists.map((names) => names.map((name) => hashText(name)));
  return (filter) =>
    hashes.every((some) =>
      some.some((hash) => everyBit(filter, hash, (byte, mask) => ((filter[byte] as number) & mask) !== 0)),
    );
}
