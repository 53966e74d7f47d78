import { DETECTORS } from '../config/redaction.js';
import type { RawBatch } from '../otlp/batch.js';
import { type BoundarySettings, createBoundary, type Processed } from './boundary.js';
import type { Tallied } from './tally.js';

export interface Leak {
  readonly service: string;
  /** An attribute's key, or `@name`, `@status` or `@body`. List positions in it are written `N`. */
  readonly key: string;
  /** `content`, `reasoning`, `temp`, `blob` or a detector's name. */
  readonly what: string;
  readonly count: number;
  /** What the configuration does to it. */
  readonly fate: 'removed' | 'masked' | 'hashed' | 'forwarded' | 'partly forwarded';
}

export interface Audit {
  /** Tells of the invalid records, which could not be audited. */
  add(batch: RawBatch): Pick<Processed, 'rejected' | 'reason'>;
  readonly records: () => number;
  leaks(): Leak[];
}

/** Repairs that reveal nothing. */
const HARMLESS: ReadonlySet<string> = new Set(['truncated', 'utf8', 'dropped', 'content']);
const LIST_POSITION = /(?<=\.)\d+(?=\.|$)/g;

/** Settings with every detector on and no exceptions, so that all there is gets counted. */
function revealing({ processors, hashKey }: BoundarySettings): BoundarySettings {
  const detectors = { ...processors.redaction.detectors };
  for (const detector of DETECTORS) detectors[detector] = 'mask';
  const capture = { ...processors.capture, keep: [], drop: [], services: {}, reasoning: false };
  const redaction = { ...processors.redaction, detectors };
  return { processors: { ...processors, capture, redaction }, labels: {}, defaultMode: 'NO_CONTENT', hashKey };
}

type Counts = Map<string, Omit<Leak, 'fate'>>;

function count(counts: Counts, tallied: readonly Tallied[]): void {
  for (const row of tallied) {
    if (HARMLESS.has(row.what)) continue;
    const leak = {
      service: row.service,
      key: row.key.replace(LIST_POSITION, 'N'),
      what: row.what === 'kept' ? 'content' : row.what,
    };
    const id = JSON.stringify(leak);
    counts.set(id, { ...leak, count: row.count + (counts.get(id)?.count ?? 0) });
  }
}

/** Finds what telemetry holds, and then what it still holds after the real boundary has had it. */
export function createAudit(settings: BoundarySettings): Audit {
  const configured = createBoundary(settings);
  const probe = createBoundary(revealing(settings));
  const before: Counts = new Map();
  const after: Counts = new Map();
  /** What the configured boundary masked or hashed, as against removing the whole value. */
  const scrubbed: Counts = new Map();
  let records = 0;

  function fateOf(id: string, { what, count: found }: Omit<Leak, 'fate'>): Leak['fate'] {
    const left = after.get(id)?.count ?? 0;
    if (left > 0) return left < found ? 'partly forwarded' : 'forwarded';
    const detector = DETECTORS.find((name) => name === what);
    if (detector === undefined || !scrubbed.has(id)) return 'removed';
    return settings.processors.redaction.detectors[detector] === 'hash' ? 'hashed' : 'masked';
  }

  return {
    add(raw) {
      const { batch, rejected, reason, tallied } = configured.process(raw, true);
      records += batch.records;
      count(scrubbed, tallied);
      count(before, probe.inspect(raw));
      count(after, probe.inspect(batch));
      return { rejected, reason };
    },
    records: () => records,
    leaks: () => [...before].sort().map(([id, leak]) => ({ ...leak, fate: fateOf(id, leak) })),
  };
}
