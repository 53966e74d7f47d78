import type { Finding } from './scrub/scrubber.js';

/** What the scrubber finds, and what happens to content: `content` went by the mode and `dropped` by a `drop` glob. */
export type Removal = Finding | 'content' | 'dropped';

export interface Count {
  readonly service: string;
  readonly what: Removal | 'kept';
  /** Whether it was found on an action, whose own attributes then tell of it. */
  readonly isAction: boolean;
  /** The keys of the first few finds, scrubbed. Where counts go by key, all are the same. */
  readonly keys: string[];
  count: number;
}

const MAX_EXAMPLE_KEYS = 16;

/** Counts what was done to a batch. */
export class Counts {
  readonly rows: Count[] = [];
  isAction = false;
  private service = '';
  /** Each list has the few rows of one service, or of one service and key. */
  private readonly lists = new Map<string, Count[]>();
  private serviceRows: Count[] = [];

  constructor(private readonly byKey: boolean) {}

  /** Names the service of all that follows. */
  turnTo(service: string): void {
    this.service = service;
    if (!this.byKey) this.serviceRows = this.listOf(service);
  }

  add(what: Count['what'], key: string): void {
    if (what === 'kept' && !this.byKey) return;
    const row = this.rowIn(this.byKey ? this.listOf(`${key.length} ${key}${this.service}`) : this.serviceRows, what);
    if (++row.count <= MAX_EXAMPLE_KEYS) row.keys.push(key);
  }

  private rowIn(list: Count[], what: Count['what']): Count {
    const { service, isAction } = this;
    for (const row of list) if (row.what === what && row.isAction === isAction) return row;
    const row = { service, what, isAction, keys: [], count: 0 };
    list.push(row);
    this.rows.push(row);
    return row;
  }

  private listOf(id: string): Count[] {
    const list = this.lists.get(id) ?? [];
    this.lists.set(id, list);
    return list;
  }
}
