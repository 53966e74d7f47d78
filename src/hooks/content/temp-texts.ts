import { TEMP_PREFIX } from '../../conventions.js';
import { safely } from '../safely.js';

const MASK = '[temp]';
/** Shorter texts are ordinary words too often. */
const MIN_LENGTH = 8;
const MAX_TEXTS = 100_000;
/** Of one state. */
const MAX_VALUES = 100_000;

export const isTempKey = (key: string): boolean => key.startsWith(TEMP_PREFIX);

function membersOf(value: unknown): Iterable<unknown> {
  if (value instanceof Map || value instanceof Set) return value.values();
  if (Array.isArray(value)) return value;
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return [];
  return safely(() => Object.values(value)) ?? [];
}

/** The texts that a run wrote under `temp:` keys, which a prompt or a result may repeat without the key. */
export class TempTexts {
  readonly #texts = new Set<string>();
  /** Longest first, so that a text that starts like another is masked whole. One pass then finds any number of texts. */
  readonly #lengthsByStart = new Map<string, number[]>();

  note(state: Readonly<Record<string, unknown>>): void {
    const values = new Set<unknown>();
    for (const key of Object.keys(state)) if (isTempKey(key)) values.add(state[key]);
    for (const value of values) {
      if (typeof value === 'string' && value.length >= MIN_LENGTH && !this.#texts.has(value)) {
        this.#add(value);
        // Tool results go back to a model as JSON text.
        this.#add(JSON.stringify(value).slice(1, -1));
      }
      for (const member of membersOf(value)) {
        if (values.size >= MAX_VALUES) break;
        values.add(member);
      }
    }
  }

  #add(text: string): void {
    if (this.#texts.size >= MAX_TEXTS) return;
    this.#texts.add(text);
    const start = text.slice(0, MIN_LENGTH);
    const lengths = this.#lengthsByStart.get(start) ?? [];
    if (lengths.includes(text.length)) return;
    const longestFirst = [...lengths, text.length].sort((left, right) => right - left);
    this.#lengthsByStart.set(start, longestFirst);
  }

  /** Only the first `maxLength` characters of the result are masked: the caller cuts the rest. */
  mask(text: string, maxLength: number): string {
    if (this.#texts.size === 0) return text;
    let masked = '';
    let from = 0;
    for (let at = 0; at <= text.length - MIN_LENGTH && masked.length + at - from < maxLength; at++) {
      const lengths = this.#lengthsByStart.get(text.slice(at, at + MIN_LENGTH));
      const length = lengths?.find((candidate) => this.#texts.has(text.slice(at, at + candidate)));
      if (length === undefined) continue;
      masked += text.slice(from, at) + MASK;
      from = at + length;
      at = from - 1;
    }
    return masked + text.slice(from);
  }
}
