// Model calls in memory, to be found by their response id.
import { HashChains, NONE } from '../actions/hash-chains.js';
import { SLACK_MS } from '../actions/merge.js';

/** A call's numbers: the hash of its service and response id, that of its trace, its start and its end. */
export const CALL = { response: 0, trace: 1, start: 2, end: 3, size: 4 } as const;
/** A mock server repeats one id for ever, so only the latest calls with it are looked at. */
const MAX_WITH_ONE_ID = 256;

export class CallTable {
  private readonly numbers: number[] = [];
  private readonly reporters: number[] = [];
  private readonly chains = new HashChains();

  get size(): number {
    return this.reporters.length;
  }

  clear(expected: number): void {
    this.numbers.length = this.reporters.length = 0;
    this.chains.reset(expected);
  }

  add(reporter: number, calls: readonly number[]): void {
    for (let at = 0; at < calls.length; at += CALL.size) {
      this.chains.add((calls[at + CALL.response] as number) | 0, this.reporters.push(reporter) - 1);
    }
    for (const number of calls) this.numbers.push(number);
  }

  /** Calls `found` with the place of each of the calls that another reporter tells of too, and that one's trace. */
  match(reporter: number, calls: readonly number[], found: (at: number, trace: number) => void): void {
    const { numbers, chains } = this;
    for (let at = 0; at < calls.length; at += CALL.size) {
      const response = calls[at + CALL.response] as number;
      let left = MAX_WITH_ONE_ID;
      for (let place = chains.first(response | 0); place !== NONE && left > 0; place = chains.next(place)) {
        const other = place * CALL.size;
        if (numbers[other + CALL.response] !== response) continue;
        left--;
        const start = Math.max(calls[at + CALL.start] as number, numbers[other + CALL.start] as number);
        const end = Math.min(calls[at + CALL.end] as number, numbers[other + CALL.end] as number);
        if (this.reporters[place] !== reporter && start <= end + SLACK_MS)
          found(at, numbers[other + CALL.trace] as number);
      }
    }
  }
}
