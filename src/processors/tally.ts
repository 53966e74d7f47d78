import type { Finding } from './scrub/scrubber.js';

/** What the scrubber finds, and what happens to content: `content` went by the mode and `dropped` by a `drop` glob. */
export type Removal = Finding | 'content' | 'dropped';

export interface Tallied {
  readonly service: string;
  /** The attribute's key, scrubbed. Empty unless the tally goes by key. */
  readonly key: string;
  readonly what: Removal | 'kept';
  /** Whether it was found on an action, which then carries the news itself. */
  readonly isAction: boolean;
  count: number;
}

/** Counts what was done to a batch. */
export class Tally {
  readonly rows: Tallied[] = [];
  total = 0;
  isAction = false;
  private service = '';
  /** Each list has the few rows of one service and key. */
  private readonly lists = new Map<string, Tallied[]>();
  private serviceRows: Tallied[] = [];

  constructor(private readonly byKey: boolean) {}

  /** Names the service of all that follows. */
  turnTo(service: string): void {
    this.service = service;
    if (!this.byKey) this.serviceRows = this.listOf(service);
  }

  add(what: Tallied['what'], key: string): void {
    if (this.byKey) this.count(this.listOf(`${key.length} ${key}${this.service}`), what, key);
    else if (what !== 'kept') this.count(this.serviceRows, what, '');
  }

  private count(list: Tallied[], what: Tallied['what'], key: string): void {
    const { service, isAction } = this;
    this.total++;
    for (let index = 0; index < list.length; index++) {
      const row = list[index] as Tallied;
      if (row.what !== what || row.isAction !== isAction) continue;
      row.count++;
      return;
    }
    const row = { service, key, what, isAction, count: 1 };
    list.push(row);
    this.rows.push(row);
  }

  private listOf(id: string): Tallied[] {
    const list = this.lists.get(id) ?? [];
    this.lists.set(id, list);
    return list;
  }
}
