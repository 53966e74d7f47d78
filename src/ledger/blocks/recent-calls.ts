// The latest model calls, by their response id, in a ring.
import { type Call, MAX_CALLS_WITH_ONE_ID } from '../head/duplicate-calls.js';

const CAPACITY = 2 ** 17;
/** What an entry holds. `older` is the number of the entry before it whose hash has the same slot. */
const [HASH, REPORTER, START, END, OLDER, ENTRY_NUMBERS] = [0, 1, 2, 3, 4, 5];

export class RecentCalls {
  /** How many were ever added. An entry's number counts from 1. */
  private count = 0;
  private readonly entries = new Float64Array(CAPACITY * ENTRY_NUMBERS);
  private readonly keys: string[] = [''];
  private readonly newest = new Float64Array(CAPACITY);

  /** Adds the calls. Where another reporter has one with the same hash, it gives both. */
  exchange(calls: readonly Call[]): Call[] {
    const { entries, newest } = this;
    const found: Call[] = [];
    for (const call of calls) {
      const slot = (call.hash | 0) & (CAPACITY - 1);
      const before = found.length;
      let entry = newest[slot] as number;
      for (let left = MAX_CALLS_WITH_ONE_ID; left > 0 && entry > 0 && entry > this.count - CAPACITY; left--) {
        const at = (entry % CAPACITY) * ENTRY_NUMBERS;
        if (entries[at + HASH] === call.hash && entries[at + REPORTER] !== call.reporter) found.push(this.at(entry));
        entry = entries[at + OLDER] as number;
      }
      if (found.length > before) found.push(call);
      this.add(call, slot);
    }
    return found;
  }

  /** Oldest first. */
  latest(most: number): Call[] {
    const calls: Call[] = [];
    for (let entry = Math.max(1, this.count - most + 1); entry <= this.count; entry++) calls.push(this.at(entry));
    return calls;
  }

  private add({ hash, key, reporter, start, end }: Call, slot: number): void {
    const { entries, newest } = this;
    const place = ++this.count % CAPACITY;
    const at = place * ENTRY_NUMBERS;
    entries[at + HASH] = hash;
    entries[at + REPORTER] = reporter;
    entries[at + START] = start;
    entries[at + END] = end;
    entries[at + OLDER] = newest[slot] as number;
    newest[slot] = this.count;
    this.keys[place] = key;
  }

  private at(entry: number): Call {
    const at = (entry % CAPACITY) * ENTRY_NUMBERS;
    const [hash = 0, reporter = 0, start = 0, end = 0] = this.entries.subarray(at, at + OLDER);
    return { hash, key: this.keys[entry % CAPACITY] as string, reporter, start, end };
  }
}
