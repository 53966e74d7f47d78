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
  service = '';
  isAction = false;
  private readonly rowsById = new Map<string, Tallied>();
  private last: Tallied | undefined;

  constructor(private readonly byKey: boolean) {}

  add(what: Tallied['what'], attributeKey: string): void {
    if (what === 'kept' && !this.byKey) return;
    const { service, isAction, last } = this;
    const key = this.byKey ? attributeKey : '';
    if (last?.what === what && last.service === service && last.key === key && last.isAction === isAction) {
      last.count++;
      return;
    }
    const id = `${what} ${isAction} ${key.length} ${key}${service}`;
    let row = this.rowsById.get(id);
    if (row === undefined) {
      row = { service, key, what, isAction, count: 0 };
      this.rowsById.set(id, row);
      this.rows.push(row);
    }
    row.count++;
    this.last = row;
  }
}
