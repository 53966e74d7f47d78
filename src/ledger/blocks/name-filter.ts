// A Bloom filter of the ids and names in a block, by which a query for one of them passes over most blocks.
import { hashText } from '../../otlp/hash.js';
import { fromList, LABEL_PREFIX, traceIdOf } from '../columns.js';
import { NULL_CODE, type Selection, Texts } from './table.js';

/** With these, about one name in 1,700 matches by chance. */
const BYTES_PER_NAME = 2;
const PROBES = 8;
const STEP_RANGE = 2 ** 24;

const itself = (text: string): string[] => [text];
const NAMES_IN: Readonly<Record<'runs' | 'actions', Readonly<Record<string, (text: string) => string[]>>>> = {
  // biome-ignore format: a list of names
  runs: {
    run_id: (id) => [traceIdOf(id)], invocation_id: itself, session_id: itself, user_id: itself, service: itself, agent: itself,
    agents: fromList, models: fromList, tools: fromList, error_types: fromList,
  },
  // biome-ignore format: a list of names
  actions: {
    trace_id: itself, invocation_id: itself, session_id: itself, run_session_id: itself, user_id: itself, service: itself, agent: itself,
  },
};

/** Stops at the first bit for which `visit` is false. */
function everyBit(filter: Buffer, hash: number, visit: (byte: number, mask: number) => boolean): boolean {
  const bits = 8 * filter.length;
  const step = Math.floor(hash / STEP_RANGE) | 1;
  for (let probe = 0, bit = (hash % bits) | 0; probe < PROBES; probe++, bit = (bit + step) % bits) {
    if (!visit(bit >>> 3, 1 << (bit & 7))) return false;
  }
  return true;
}

export function filterOf(tables: Readonly<Record<'runs' | 'actions', Selection>>): Buffer {
  const names = new Set<string>();
  for (const table of ['runs', 'actions'] as const) {
    const { columns, rows } = tables[table];
    for (const column of columns) {
      const namesIn = column.name.startsWith(LABEL_PREFIX) ? itself : NAMES_IN[table][column.name];
      if (!namesIn || !(column instanceof Texts) || column.texts.length === 1) continue;
      const isSeen = new Uint8Array(column.texts.length).fill(1, NULL_CODE, NULL_CODE + 1);
      for (let index = 0; index < rows.length; index++) {
        const code = column.codes[rows[index] as number] as number;
        if (isSeen[code]) continue;
        isSeen[code] = 1;
        for (const name of namesIn(column.texts[code] as string)) names.add(name);
      }
    }
  }
  const filter = Buffer.alloc(BYTES_PER_NAME * (names.size + 1));
  const setBit = (byte: number, mask: number): boolean => ((filter[byte] as number) |= mask) !== 0;
  for (const name of names) everyBit(filter, hashText(name), setBit);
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
