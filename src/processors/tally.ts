import type { Finding } from './scrub/scrubber.js';

/** What the scrubber finds, and what happens to content: `content` went by the mode and `dropped` by a `drop` glob. */
export type Removal = Finding | 'content' | 'dropped';

export interface Tallied {
  readonly service: string;
  /** The attribute's key, scrubbed. Empty unless the tally goes by key. */
  readonly key: string;
  readonly what: Removal | 'kept';
  readonly isAgentTelemetry: boolean;
  count: number;
}

/** Counts what was done to a batch. */
export class Tally {
  readonly rows: Tallied[] = [];
  service = '';
  isAgentTelemetry = false;
  private readonly rowsById = new Map<string, Tallied>();
  private last: Tallied | undefined;

  constructor(private readonly byKey: boolean) {}

  add(what: Tallied['what'], attributeKey: string): void {
    if (what === 'kept' && !this.byKey) return;
    const { service, isAgentTelemetry, last } = this;
    const key = this.byKey ? attributeKey : '';
    if (
      last?.what === what &&
      last.service === service &&
      last.key === key &&
      last.isAgentTelemetry === isAgentTelemetry
    ) {
      last.count++;
      return;
    }
    const id = `${what} ${isAgentTelemetry} ${key.length} ${key}${service}`;
    let row = this.rowsById.get(id);
    if (row === undefined) {
      row = { service, key, what, isAgentTelemetry, count: 0 };
      this.rowsById.set(id, row);
      this.rows.push(row);
    }
    row.count++;
    this.last = row;
  }
}
