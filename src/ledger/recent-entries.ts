// The entries of an index that are in no generation yet, in memory.
import { HashChains, NONE } from '../actions/hash-chains.js';
import { HashFilter } from './hash-filter.js';
import type { Entry } from './sql.js';

export class RecentEntries {
  count = 0;
  firstSeq = Number.POSITIVE_INFINITY;
  lastSeq = 0;
  /** Each entry's hash and `seq`. */
  private pairs = new Float64Array(0);
  private readonly chains = new HashChains();

  /** `usualCount` is about how many it holds at most. */
  constructor(private readonly usualCount: number) {}

  clear(): void {
    this.count = 0;
    this.firstSeq = Number.POSITIVE_INFINITY;
    this.chains.reset(this.usualCount / 4);
  }

  add(pairs: readonly number[]): void {
    if (2 * this.count + pairs.length > this.pairs.length) {
      const larger = new Float64Array(Math.max(2.25 * this.usualCount, 2 * this.count + pairs.length));
      larger.set(this.pairs);
      this.pairs = larger;
    }
    this.pairs.set(pairs, 2 * this.count);
    for (let at = 0; at < pairs.length; at += 2) {
      this.chains.add((pairs[at] as number) | 0, this.count++);
      this.firstSeq = Math.min(this.firstSeq, pairs[at + 1] as number);
      this.lastSeq = Math.max(this.lastSeq, pairs[at + 1] as number);
    }
  }

  find(hash: number, found: Entry[]): void {
    const { chains, pairs } = this;
    for (let place = chains.first(hash | 0); place !== NONE; place = chains.next(place)) {
      if (pairs[2 * place] === hash) found.push({ hash, seq: pairs[2 * place + 1] as number });
    }
  }

  filter(): HashFilter {
    // A generation is a little over its size, for which the filter need not double.
    const filter = HashFilter.withRoomFor(this.count * 0.9);
    for (let place = 0; place < this.count; place++) filter.add(this.pairs[2 * place] as number);
    return filter;
  }

  /** The pairs of each bucket. */
  sort(buckets: number): Float64Array[] {
    const { pairs, count } = this;
    const sizes = new Int32Array(buckets);
    for (let place = 0; place < count; place++) (sizes[(pairs[2 * place] as number) & (buckets - 1)] as number) += 2;
    const sorted = new Float64Array(2 * count);
    let end = 0;
    const free = sizes.map((size) => {
      end += size;
      return end - size;
    });
    const lists = Array.from(free, (start, bucket) => sorted.subarray(start, start + (sizes[bucket] as number)));
    for (let place = 0; place < count; place++) {
      const hash = pairs[2 * place] as number;
      sorted[(free[hash & (buckets - 1)] as number)++] = hash;
      sorted[(free[hash & (buckets - 1)] as number)++] = pairs[2 * place + 1] as number;
    }
    return lists;
  }
}
