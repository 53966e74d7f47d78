// An index of hashes in SQLite. Ids are random, so a row for each would cost a page write for each, and a page read for
// every new trace that is looked for. Instead a commit appends its entries as one row, and memory holds the recent ones.
// Every so often they become a generation: a few rows, sorted by hash, and a filter that stays in memory.
import { HashChains, NONE } from '../actions/hash-chains.js';
import { HashFilter, powerOfTwoFrom } from './hash-filter.js';
import { packNumbers, unpackNumbers } from './numbers.js';
import { periodOf } from './periods.js';
import type { Entry, IndexName, Slice, Statements } from './sql.js';

const GENERATION_ENTRIES = 2 ** 17;
const BUCKET_ENTRIES = 128;
/** A bucket's id is its generation's times this, plus its number. */
const BUCKET_IDS = 2 ** 20;

interface Generation {
  readonly id: number;
  readonly first_seq: number;
  /** No entry of it, or of an earlier one, has a higher `seq`. */
  readonly last_seq: number;
  readonly buckets: number;
  readonly filter: HashFilter;
}

/** Their rows hold a hash and a `seq` in turn. */
export const tablesOfEntries = (name: IndexName): string[] => [`${name}_recent`, `${name}_buckets`];

export const indexTables = (name: IndexName): string[] => [
  ...tablesOfEntries(name).map((table) => `CREATE TABLE ${table} (id INTEGER PRIMARY KEY, entries BLOB NOT NULL)`),
  `CREATE TABLE ${name}_generations (id INTEGER PRIMARY KEY, first_seq BIGINT NOT NULL, last_seq BIGINT NOT NULL,
    buckets BIGINT NOT NULL, filter BLOB NOT NULL)`,
];

/** The entries that are in no generation yet. */
class Recent {
  count = 0;
  firstSeq = Number.POSITIVE_INFINITY;
  lastSeq = 0;
  /** Each entry's hash and `seq`. */
  private pairs = new Float64Array(0);
  private readonly chains = new HashChains();

  clear(): void {
    this.count = 0;
    this.firstSeq = Number.POSITIVE_INFINITY;
    this.chains.reset(GENERATION_ENTRIES / 4);
  }

  add(pairs: readonly number[]): void {
    if (2 * this.count + pairs.length > this.pairs.length) {
      const larger = new Float64Array(Math.max(2.25 * GENERATION_ENTRIES, 2 * this.count + pairs.length));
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

  /** The pairs of each bucket, and a filter of them all. */
  sort(buckets: number): { lists: Float64Array[]; filter: HashFilter } {
    const { pairs, count } = this;
    const filter = HashFilter.withRoomFor(count);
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
      filter.add(hash);
    }
    return { lists, filter };
  }
}

/** Its calls must not overlap. */
export class SqliteIndex {
  /** Newest first. Undefined until they and the recent entries have been read. */
  private generations: Generation[] | undefined;
  private readonly recent = new Recent();

  constructor(
    private readonly sql: Statements,
    private readonly name: IndexName,
  ) {}

  /** For when memory may hold what the database does not. */
  unload(): void {
    this.generations = undefined;
  }

  async file(pairs: readonly number[]): Promise<void> {
    if (pairs.length === 0) return;
    const { recent } = this;
    const generations = await this.load();
    // So that retention takes a period's entries with it.
    const isNewPeriod = pairs.some((seq, at) => at % 2 === 1 && periodOf(seq) > periodOf(recent.lastSeq));
    if (recent.count >= GENERATION_ENTRIES || (isNewPeriod && recent.count > 0)) await this.seal(generations);
    await this.sql.run(`INSERT INTO ${this.name}_recent (entries) VALUES (?)`, [packNumbers(pairs)]);
    recent.add(pairs);
  }

  async lookUp(hashes: readonly number[], { before, limit }: Slice): Promise<Entry[]> {
    const generations = await this.load();
    const newest = (entries: Entry[]): Entry[] =>
      entries
        .filter(({ seq }) => seq < before)
        .sort((left, right) => right.seq - left.seq)
        .slice(0, limit);
    let found: Entry[] = [];
    for (const hash of hashes) this.recent.find(hash, found);
    for (const generation of generations) {
      if (found.length >= limit) found = newest(found);
      if (found.length >= limit && (found.at(-1) as Entry).seq > generation.last_seq) break;
      const wanted = generation.first_seq < before ? hashes.filter((hash) => generation.filter.mayHold(hash)) : [];
      if (wanted.length > 0) await this.readBuckets(generation, wanted, found);
    }
    return newest(found);
  }

  /** Drops the oldest entries if all of them lie before `seq`, and says whether there were any. */
  async dropOldest(seq: number): Promise<boolean> {
    const { sql, name, recent } = this;
    const generations = await this.load();
    if (recent.count > 0 && recent.lastSeq < seq) await this.seal(generations);
    const oldest = generations.at(-1);
    if (!oldest || oldest.last_seq >= seq) return false;
    await sql.run(`DELETE FROM ${name}_buckets WHERE id < ?`, [(oldest.id + 1) * BUCKET_IDS]);
    await sql.run(`DELETE FROM ${name}_generations WHERE id = ?`, [oldest.id]);
    generations.pop();
    return true;
  }

  private async readBuckets({ id, buckets }: Generation, hashes: readonly number[], found: Entry[]): Promise<void> {
    const ids = hashes.map((hash) => id * BUCKET_IDS + (hash & (buckets - 1)));
    const wanted = new Set(hashes);
    const text = `SELECT entries FROM ${this.name}_buckets WHERE id IN (?)`;
    for (const { entries } of await this.sql.all<{ entries: Buffer }>(text, [ids])) {
      const pairs = unpackNumbers(entries);
      for (let at = 0; at < pairs.length; at += 2) {
        if (wanted.has(pairs[at] as number)) found.push({ hash: pairs[at] as number, seq: pairs[at + 1] as number });
      }
    }
  }

  private async seal(generations: Generation[]): Promise<void> {
    const { sql, name, recent } = this;
    const id = (generations[0]?.id ?? 0) + 1;
    const buckets = powerOfTwoFrom(Math.min(recent.count, GENERATION_ENTRIES) / BUCKET_ENTRIES);
    const { lists, filter } = recent.sort(buckets);
    const rows = lists.map((pairs, bucket) => [id * BUCKET_IDS + bucket, packNumbers(pairs)]);
    await sql.insert(`${name}_buckets`, ['id', 'entries'], rows);
    const generation = { id, first_seq: recent.firstSeq, last_seq: recent.lastSeq, buckets, filter };
    const row = { ...generation, filter: filter.bytes };
    await sql.insert(`${name}_generations`, Object.keys(row), [Object.values(row)]);
    await sql.run(`DELETE FROM ${name}_recent`);
    generations.unshift(generation);
    recent.clear();
  }

  private async load(): Promise<Generation[]> {
    if (this.generations) return this.generations;
    const { sql, name, recent } = this;
    type Row = Omit<Generation, 'filter'> & { filter: Buffer };
    const rows = await sql.all<Row>(`SELECT * FROM ${name}_generations ORDER BY id DESC`);
    recent.clear();
    recent.lastSeq = rows[0]?.last_seq ?? 0;
    for (const { entries } of await sql.all<{ entries: Buffer }>(`SELECT entries FROM ${name}_recent`)) {
      recent.add(unpackNumbers(entries));
    }
    this.generations = rows.map((row) => ({ ...row, filter: new HashFilter(row.filter) }));
    return this.generations;
  }
}
