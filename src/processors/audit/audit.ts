import { DETECTORS } from '../../config/redaction.js';
import { PLACE } from '../../conventions.js';
import { DESCRIPTIVE_KEYS } from '../../dialects/standard.js';
import type { RawBatch } from '../../otlp/batch.js';
import { type BoundarySettings, createBoundary, type Processed } from '../boundary.js';
import { isSentenceWord } from '../capture/prose.js';
import { isOperational } from '../capture/sanitise/vocabulary.js';
import type { Count } from '../counts.js';
import { describeKey } from '../recognise/catalogue.js';
import { createKeyJudge } from './keep.js';
import { type Found, valuesOf } from './values.js';

export interface Leak {
  readonly service: string;
  /** An attribute's key, or a field such as `@name`, `@status` or `@body`. List positions in it are written `N`. */
  readonly key: string;
  /** `content`, `free text`, `reasoning`, `temp`, `blob` or a detector's name. */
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
  /** The keys that the configuration removes although they look harmless. */
  suggestedKeep(): string[];
}

/** Repairs that reveal nothing. */
const HARMLESS: ReadonlySet<string> = new Set(['truncated', 'utf8', 'dropped']);
const LIST_POSITION = /(?<=\.)\d+(?=\.|$)/g;
const MIN_SENTENCE_WORDS = 3;
const MIN_UNCOMMON_WORDS = 7;

/** Settings with every detector on and no exceptions, so that all there is gets counted. */
function revealing({ processors, hashKey }: BoundarySettings): BoundarySettings {
  const detectors = { ...processors.redaction.detectors };
  for (const detector of DETECTORS) detectors[detector] = 'mask';
  const capture = { ...processors.capture, keep: [], drop: [], services: {}, reasoning: false, redact_only: false };
  const redaction = { ...processors.redaction, detectors };
  return { processors: { ...processors, capture, redaction }, labels: {}, defaultMode: 'NO_CONTENT', hashKey };
}

type Findings = Map<string, Omit<Leak, 'fate'>>;

const idOf = (service: string, key: string, what: string): string => JSON.stringify([service, key, what]);

function note(findings: Findings, service: string, sentKey: string, what: string, count: number): void {
  const key = sentKey.replace(LIST_POSITION, 'N');
  const id = idOf(service, key, what);
  findings.set(id, { service, key, what, count: count + (findings.get(id)?.count ?? 0) });
}

function noteAll(findings: Findings, counts: readonly Count[]): void {
  for (const { service, keys, what, count } of counts) {
    if (!HARMLESS.has(what)) note(findings, service, keys[0] ?? '', what === 'kept' ? 'content' : what, count);
  }
}

/** Whether a value that the boundary takes for metadata reads as something that a person said. */
function isFreeText({ key, text }: Found): boolean {
  const words = text.split(/[\s+]+|%20/).filter((word) => /^\p{L}[\p{L}']*[.,?!]?$/u.test(word));
  if (words.length < MIN_SENTENCE_WORDS || key === '@description' || DESCRIPTIVE_KEYS.has(key)) return false;
  const uncommon = words.filter((word) => !isOperational(word.replace(/[.,?!]$/, '')));
  // SQL and stack frames have many words of their own, and `i` and `when` are among them.
  const isCode = key === PLACE.name || describeKey(key).syntax !== undefined;
  if (isCode) return uncommon.some((word) => word.length > 1 && isSentenceWord(word) && !/^when$/i.test(word));
  return uncommon.length >= MIN_UNCOMMON_WORDS || uncommon.some(isSentenceWord);
}

/** Finds what telemetry holds, and then what it still holds after the real boundary has had it. */
export function createAudit(settings: BoundarySettings): Audit {
  const configured = createBoundary(settings);
  const probe = createBoundary(revealing(settings));
  const before: Findings = new Map();
  const after: Findings = new Map();
  /** What the configured boundary removed, masked or hashed. */
  const handled: Findings = new Map();
  const freeText: Findings = new Map();
  const judge = createKeyJudge();
  let records = 0;

  function fateOf(id: string, { what, count: found }: Omit<Leak, 'fate'>): Leak['fate'] {
    const left = after.get(id)?.count ?? 0;
    if (left > 0) return left < found ? 'partly forwarded' : 'forwarded';
    const detector = DETECTORS.find((name) => name === what);
    if (detector === undefined || !handled.has(id)) return 'removed';
    return settings.processors.redaction.detectors[detector] === 'hash' ? 'hashed' : 'masked';
  }

  function leaks(): Leak[] {
    const found = [...before]
      // A harmless key that is kept on purpose is no finding.
      .filter(([id, { key, what }]) => what !== 'content' || !after.has(id) || !judge.isHarmless(key))
      .map(([id, leak]): [string, Leak] => [id, { ...leak, fate: fateOf(id, leak) }]);
    for (const [id, leak] of freeText) {
      if (!after.has(idOf(leak.service, leak.key, 'content'))) found.push([id, { ...leak, fate: 'forwarded' }]);
    }
    return found.sort(([left], [right]) => (left < right ? -1 : 1)).map(([, leak]) => leak);
  }

  function suggestedKeep(): string[] {
    const sensitive = new Set([...before.values()].filter(({ what }) => what !== 'content').map(({ key }) => key));
    const removed = leaks().filter(({ what, fate }) => what === 'content' && fate === 'removed');
    return [...new Set(removed.map(({ key }) => key))]
      .filter((key) => !sensitive.has(key) && judge.isHarmless(key))
      .sort();
  }

  return {
    add(raw) {
      const { batch, rejected, reason, counts } = configured.process(raw, true);
      const inspected = probe.inspect(raw);
      records += batch.records;
      noteAll(handled, counts);
      noteAll(before, inspected.counts);
      noteAll(after, probe.inspect(batch).counts);
      for (const found of valuesOf(raw.signal, inspected.batch.bytes)) judge.add(found);
      // A resource keeps no content in any mode, so what a `keep` glob names there shows only in the real output.
      for (const found of valuesOf(raw.signal, batch.bytes)) {
        judge.add(found);
        if (isFreeText(found)) note(freeText, found.service, found.key, 'free text', 1);
      }
      return { rejected, reason };
    },
    records: () => records,
    leaks,
    suggestedKeep,
  };
}
