import { ATTR } from '../../conventions.js';
import { countSlots, declaredKey, type Key, NO_SLOT } from '../../dialects/keys.js';
import { ByteTable } from '../../otlp/byte-memo.js';
import { ANY_VALUE, KEY_VALUE, LIST } from '../../otlp/fields.js';
import { type Snippet, snippetOf, Writer } from '../../otlp/wire.js';
import { hasSlug, isId } from '../capture/prose.js';
import { isOperational } from '../capture/sanitise/vocabulary.js';
import { createGlobSet } from '../glob.js';
import { describeKey, isIdentity, type KeyEntry, SHAPE } from '../recognise/catalogue.js';
import type { KeyTraits, Scrubber, Use } from '../scrub/scrubber.js';
import { createTextMemo } from '../text-memo.js';

/**
 * - `temp` and `dropped` always go, and `kept` stays because a `keep` glob or a label names it.
 * - `names` is a list of keys, and `mark` an attribute that the processors write themselves.
 * - `judged` is metadata or content, by its record and its value.
 */
export type Treatment = 'temp' | 'dropped' | 'kept' | 'names' | 'mark' | 'judged';

export interface KeySettings {
  readonly keep: readonly string[];
  readonly drop: readonly string[];
  /** The keys that give a label. What the scrubber finds in their values is hashed, so that those stay apart. */
  readonly labelKeys: ReadonlySet<string>;
}

/** All that follows from an attribute's key, worked out once. */
export interface KeyRule extends KeyEntry {
  readonly name: string;
  /** Tells rules apart in the clean-value cache. It wraps round, so it is not unique. */
  readonly serial: number;
  /** Its slot, if it is a key that is looked up in records. */
  readonly slot: number;
  readonly treatment: Treatment;
  readonly traits: KeyTraits;
  /** How the value is scrubbed when it is no content. */
  readonly use: Use;
  /** For the key that gives the type or role of one part of a flattened list, what that part's keys start with. */
  readonly partPrefix: string | undefined;
  /** Whether the key is itself text that somebody may have typed. It then makes its attribute content. */
  readonly isProse: boolean;
  /** Whether the key as it was sent may be forwarded. */
  readonly isClean: boolean;
  /** Whether a value of the right shape is metadata on any record, and is never replaced. */
  readonly isAlwaysMetadata: boolean;
  /** How many of its values in a row were new to the clean-value cache. */
  newValues: number;
  /** The scrubbed key as the first field of a KeyValue. */
  readonly keyField: Snippet;
  /** The scrubbed key as lists of keys show it, and that as an item of an ArrayValue. */
  readonly shownName: string;
  readonly listItem: Snippet;
  /** The results of `withWord`, by word. */
  worded: Map<string, Snippet> | undefined;
}

/** A longer key is more likely data than a name. */
export const MAX_SHOWN_KEY_LENGTH = 128;
const REMEMBERED_KEYS = 4096;
const MAX_REMEMBERED_KEY_BYTES = 256;
const SERIAL_MASK = 0xff_ffff;
const PART_TYPE = /^(.*\.\d+\.(?:\w+\.)?)(?:type|role)$/;
/** Programmers write keys in these scripts. In many others a whole question looks like one word. */
const OTHER_SCRIPT = /[^\P{L}\p{sc=Latin}\p{sc=Cyrillic}\p{sc=Greek}]/u;
const REPLACEMENT_CHARACTER = '\ufffd';
const MARKS: ReadonlySet<string> = new Set([ATTR.contentKept, ATTR.contentRemoved, ATTR.credentialsMasked]);
const NAME_LISTS: ReadonlySet<string> = new Set([ATTR.argumentTypes, ATTR.stateKeys]);

export function listItemOf(text: string): Snippet {
  const out = new Writer(text.length + 8);
  const item = out.open(LIST.values);
  out.text(ANY_VALUE.string, text);
  out.close(item);
  return snippetOf(out.finish());
}

/** Encodes the key with a role, a type or a kind, and only the first time. */
export function withWord(key: KeyRule, word: string, encode: (key: KeyRule, word: string) => Snippet): Snippet {
  key.worded ??= new Map();
  let snippet = key.worded.get(word);
  if (snippet === undefined) {
    snippet = encode(key, word);
    key.worded.set(word, snippet);
  }
  return snippet;
}

const isProseKey = (key: string): boolean =>
  !isId(key) ||
  hasSlug(key) ||
  OTHER_SCRIPT.test(key) ||
  (/\s/.test(key) && !key.trim().split(/\s+/).every(isOperational));

function keyFieldOf(key: string): Snippet {
  const out = new Writer(key.length + 16);
  out.text(KEY_VALUE.key, key);
  return snippetOf(out.finish());
}

function createRuleMaker({ keep, drop, labelKeys }: KeySettings, scrubber: Scrubber): (key: string) => KeyRule {
  const keeps = createGlobSet(keep);
  const drops = createGlobSet(drop);
  let serial = 0;

  function treatmentOf(key: string, traits: KeyTraits): Treatment {
    if (traits.temp) return 'temp';
    if (MARKS.has(key)) return 'mark';
    // Without its kind a record would not be known for agent telemetry when it is narrowed.
    if (drops(key) && key !== ATTR.kind) return 'dropped';
    if (NAME_LISTS.has(key)) return 'names';
    return keeps(key) ? 'kept' : 'judged';
  }

  return (key) => {
    const entry = describeKey(key);
    const { dialects, canonical, role, syntax, isInput } = entry;
    const isProse = entry.shape !== SHAPE.any && isProseKey(key);
    const shape = isProse ? SHAPE.none : entry.shape;
    const traits = scrubber.key(key);
    const treatment = treatmentOf(key, traits);
    const shownName = traits.name.length > MAX_SHOWN_KEY_LENGTH ? '[long key]' : isProse ? '[text]' : traits.name;
    serial = (serial + 1) & SERIAL_MASK;
    return {
      name: key,
      serial,
      slot: declaredKey(key)?.slot ?? NO_SLOT,
      shape,
      bareIn: isProse ? 0 : entry.bareIn,
      dialects,
      canonical: treatment === 'dropped' ? undefined : canonical,
      role,
      syntax,
      isInput,
      isProse,
      treatment,
      traits,
      use: labelKeys.has(key) || isIdentity(canonical?.name ?? key) ? 'identity' : 'metadata',
      partPrefix: key.length > MAX_SHOWN_KEY_LENGTH ? undefined : PART_TYPE.exec(key)?.[1],
      isClean: traits.name === key && !key.includes(REPLACEMENT_CHARACTER),
      // The sender's kind is replaced if it is none that we know.
      isAlwaysMetadata: shape !== SHAPE.none && (treatment === 'judged' || treatment === 'kept') && key !== ATTR.kind,
      newValues: 0,
      keyField: keyFieldOf(traits.name),
      shownName,
      listItem: listItemOf(shownName),
      worded: undefined,
    };
  };
}

/** Finds the rule of a key, whichever way the key is given. */
export class KeyRules {
  readonly named: (key: string) => KeyRule;
  readonly ofEmptyKey: KeyRule;
  private readonly byBytes = new ByteTable<KeyRule>(REMEMBERED_KEYS, MAX_REMEMBERED_KEY_BYTES);
  private readonly bySlot = new Array<KeyRule | undefined>(countSlots()).fill(undefined);

  constructor(settings: KeySettings, scrubber: Scrubber) {
    this.named = createTextMemo(createRuleMaker(settings, scrubber));
    this.ofEmptyKey = this.named('');
  }

  of({ name, slot }: Key): KeyRule {
    this.bySlot[slot] ??= this.named(name);
    return this.bySlot[slot];
  }

  /** By its bytes, so that a known key costs no string. */
  at(bytes: Buffer, view: DataView, start: number, end: number): KeyRule {
    const { byBytes } = this;
    const isShort = end - start <= MAX_REMEMBERED_KEY_BYTES;
    if (isShort && byBytes.has(view, start, end, 0)) return byBytes.answer;
    const rule = this.named(bytes.toString('utf8', start, end));
    if (isShort) byBytes.add(view, start, end, 0, rule);
    return rule;
  }
}
