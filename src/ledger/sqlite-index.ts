// An index of hashes in SQLite. Ids are random, so a row for each would cost a page write for each, and a page read for
// every new trace that is looked for. Instead a commit appends its entries as one row, and memory holds the recent ones.
// Every so often they become a generation: a few rows, sorted by hash, and maybe a filter that stays in memory.
import { append } from '../actions/multimap.js';
import { viewOf } from '../otlp/source.js';
import { HashFilter, powerOfTwoFrom } from './hash-filter.js';
import { NUMBER_BYTES, packNumbers, unpackNumbers } from './numbers.js';
import { periodOf } from './periods.js';
import { RecentEntries } from './recent-entries.js';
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
  readonly filter: HashFilter | undefined;
}

/** Their rows hold a hash and a `seq` in turn. */
export const tablesOfEntries = (name: IndexName): string[] => [`${name}_recent`, `${name}_buckets`];

export const indexTables = (name: IndexName): string[] => [
  ...tablesOfEntries(name).map((table) => `CREATE TABLE ${table} (id INTEGER PRIMARY KEY, entries BLOB NOT NULL)`),
  `CREATE TABLE ${name}_generations (id INTEGER PRIMARY KEY, first_seq BIGINT NOT NULL, last_seq BIGINT NOT NULL,
    buckets BIGINT NOT NULL, filter BLOB)`,
];

/** Its calls must not overlap. */
export class SqliteIndex {
  /** Newest first. */
  private generations: Generation[] = [];
  private isLoaded = false;
  private readonly recent = new RecentEntries(GENERATION_ENTRIES);

  constructor(
    private readonly sql: Statements,
    private readonly name: IndexName,
    private readonly options: { readonly filtered: boolean },
  ) {}

  /** For when memory may hold what the database does not. */
  unload(): void {
    this.isLoaded = false;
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
      const wanted =
        generation.first_seq < before ? hashes.filter((hash) => generation.filter?.mayHold(hash) ?? true) : [];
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
    const byBucket = new Map<number, number[]>();
    for (const hash of hashes) append(byBucket, id * BUCKET_IDS + (hash & (buckets - 1)), hash);
    const text = `SELECT id, entries FROM ${this.name}_buckets WHERE id IN (?)`;
    for (const [bucket, entries] of await this.sql.tuples<[number, Buffer]>(text, [[...byBucket.keys()]])) {
      const view = viewOf(entries);
      for (const hash of byBucket.get(bucket) ?? []) {
        for (let at = 0; at < entries.length; at += 2 * NUMBER_BYTES) {
          if (view.getFloat64(at, true) === hash) found.push({ hash, seq: view.getFloat64(at + NUMBER_BYTES, true) });
        }
      }
    }
  }

  private async seal(generations: Generation[]): Promise<void> {
    const { sql, name, recent } = this;
    const id = (generations[0]?.id ?? 0) + 1;
    const buckets = powerOfTwoFrom(Math.min(recent.count, GENERATION_ENTRIES) / BUCKET_ENTRIES);
    const filter = this.options.filtered ? recent.filter() : undefined;
    const rows = recent.sort(buckets).map((pairs, bucket) => [id * BUCKET_IDS + bucket, packNumbers(pairs)]);
    await sql.insert(`${name}_buckets`, ['id', 'entries'], rows);
    const generation = { id, first_seq: recent.firstSeq, last_seq: recent.lastSeq, buckets, filter };
    const row = { ...generation, filter: filter?.bytes ?? null };
    await sql.insert(`${name}_generations`, Object.keys(row), [Object.values(row)]);
    await sql.run(`DELETE FROM ${name}_recent`);
    generations.unshift(generation);
    recent.clear();
  }

  private async load(): Promise<Generation[]> {
    if (this.isLoaded) return this.generations;
    const { sql, name, recent } = this;
    const known = new Map(this.generations.map((generation) => [generation.id, generation]));
    const generations: Generation[] = [];
    for (const [id] of await sql.tuples<[number]>(`SELECT id FROM ${name}_generations ORDER BY id DESC`, [])) {
      generations.push(known.get(id) ?? (await this.readGeneration(id)));
    }
    recent.clear();
    recent.lastSeq = generations[0]?.last_seq ?? 0;
    for (const { entries } of await sql.all<{ entries: Buffer }>(`SELECT entries FROM ${name}_recent`)) {
      recent.add(unpackNumbers(entries));
    }
    this.generations = generations;
    this.isLoaded = true;
    return generations;
  }

  private async readGeneration(id: number): Promise<Generation> {
    type Row = Omit<Generation, 'filter'> & { filter: Buffer | null };
    const [row] = (await this.sql.all(`SELECT * FROM ${this.name}_generations WHERE id = ?`, [id])) as [Row];
    return { ...row, filter: row.filter ? new HashFilter(row.filter) : undefined };
  }
}
