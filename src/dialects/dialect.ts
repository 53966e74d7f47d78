import type { ATTR, ContentRole, RecordKind, Speaker } from '../conventions.js';
import type { Value } from '../otlp/values.js';
import { KEY, type Key } from './keys.js';

/** A span or log record as a dialect sees it, before any content is removed. */
export interface RecordView {
  readonly isSpan: boolean;
  /** Whether it is a span without a parent. */
  readonly isRoot: boolean;
  readonly scope: string;
  /** The span's name or the log record's event name. */
  readonly name: string;
  /** A log record's body, unless it is a structure. */
  readonly body: string | undefined;
  /** Whether the sender used this very key. The other readers also find a canonical attribute under an alias. */
  sent(key: Key): boolean;
  has(key: Key): boolean;
  text(key: Key): string | undefined;
  /** A number that is not negative, also when it was sent as text. */
  count(key: Key): number | undefined;
  /** A structured value, also when it was sent as JSON text. */
  json(key: Key): Value | undefined;
  /** Whether the value's bytes hold one of these words, which is much cheaper to learn than its structure. */
  mentions(key: Key, words: readonly Buffer[]): boolean;
  /** Adds a canonical attribute. The sender's own value is never overwritten. */
  add(key: Key, value: Value | undefined): void;
}

/**
 * `request` and `response` are input and output, or arguments and result on a tool call. `message` takes its role from
 * the name of its event. `reasoning` goes in every mode.
 */
export type DeclaredRole = ContentRole | 'request' | 'response' | 'message' | 'reasoning';

/** The kinds of text whose constant part the processors can tell from the rest. */
export type Syntax =
  | 'url'
  | 'query'
  | 'route'
  | 'host'
  | 'clientAddress'
  | 'userAgent'
  | 'statement'
  | 'message'
  | 'template'
  | 'stackTrace';

/** What one framework puts on the wire. In every list, `*` stands for any text. */
export interface Dialect {
  readonly name: string;
  /** Instrumentation scopes, in lower case, whose records are agent telemetry. */
  readonly scopes?: readonly string[];
  /** Keys that make a record agent telemetry. */
  readonly markers?: readonly string[];
  /** Span and event names that do so. */
  readonly markerNames?: readonly string[];
  /** Exceptions to all markers: context that spreads to unrelated spans, by baggage for one. */
  readonly spreads?: readonly string[];
  /** Span names that look like prose but are the framework's own words. */
  readonly fixedNames?: readonly string[];
  /** First words of span names in the form `OPERATION TARGET`. */
  readonly operations?: readonly string[];

  // The keys that stay in every mode, by what their value must be. Any other value is content.
  /** A single word. */
  readonly words?: readonly string[];
  /** Up to three words, or a list of such. */
  readonly ids?: readonly string[];
  /** A few words that are no sentence, such as `Senior Research Analyst`, or a list of such. */
  readonly names?: readonly string[];
  /** Anything, since the application has declared it safe. */
  readonly declaredSafe?: readonly string[];
  /** Numbers and booleans only. */
  readonly numbers?: readonly string[];
  /** Like `words`, for keys so ordinary that they are trusted only under this dialect's scopes and marker names. */
  readonly bareWords?: readonly string[];
  /** Keys whose value mixes constant and variable parts, by its syntax. The constant part can stay. */
  readonly syntaxes?: Readonly<Partial<Record<Syntax, readonly string[]>>>;
  /** Keys whose value is content on all telemetry, even if it is a number or a single word. */
  readonly inputs?: readonly string[];
  /** The dialect's keys for each canonical attribute. They are metadata too. */
  readonly aliases?: Readonly<Partial<Record<(typeof ATTR)[keyof typeof ATTR], readonly string[]>>>;
  readonly content?: Readonly<Partial<Record<DeclaredRole, readonly string[]>>>;
  /** The role of the body and the `message` content of events with these names. */
  readonly events?: Readonly<Record<string, DeclaredRole>>;
  /** Looked up only when kept content is read as a conversation, so it changes nothing that is forwarded. */
  readonly conversation?: {
    /** The roles of keys that `content` leaves without one. On a tool call, `output` is its result. */
    readonly roles?: Readonly<Record<string, ContentRole | 'message'>>;
    /** Texts that the sender writes in place of content that it does not capture. */
    readonly placeholders?: readonly string[];
    /** Who speaks in events with these names, which hold one message each. */
    readonly speakers?: Readonly<Record<string, Speaker>>;
  };

  /**
   * Says what the record stands for, if the dialect knows, and adds the facts that no alias gives. `known` is what an
   * earlier dialect has said, which holds.
   */
  read?(record: RecordView, known: RecordKind | undefined): RecordKind | undefined;
  /** Whether a model call's input count leaves the cached tokens out. `addsUp`: its total is input plus output. */
  countsCacheApart?(record: RecordView, addsUp: boolean): boolean;
  /** For reasoning that is sent without a marker: the keys of such message lists, and an assistant's message without it. */
  readonly unmarkedReasoning?: {
    keysIn(record: RecordView): readonly string[];
    removeFrom(message: Record<string, Value>): Value;
  };
}

export const isMap = (value: Value | undefined): value is Record<string, Value> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const stringOf = (value: Value | undefined): string | undefined =>
  typeof value === 'string' && value !== '' ? value : undefined;

/** Follows a path into a decoded value. */
export function pick(value: Value | undefined, ...path: (string | number)[]): Value | undefined {
  let found = value;
  for (const step of path) {
    if (typeof found !== 'object' || found === null || !Object.hasOwn(found, step)) return undefined;
    found = (found as Record<string | number, Value>)[step];
  }
  return found ?? undefined;
}

export function pickCount(value: Value | undefined, ...path: (string | number)[]): number | undefined {
  const found = pick(value, ...path);
  const count = typeof found === 'string' && found !== '' ? Number(found) : found;
  return typeof count === 'number' && Number.isFinite(count) && count >= 0 ? count : undefined;
}

/** Scripts that are written without spaces are left out, since a whole sentence in them looks like one word. */
const WORD = /^[\w\p{sc=Latin}\p{sc=Cyrillic}\p{sc=Greek}.:/@$<>#+[\]-]{1,160}$/u;

/** Words joined as in a URL's query. */
const FORM_ENCODED = /\p{L}\+\p{L}+\+\p{L}/u;

/** Whether the text is one word, such as an identifier, a type or a code, rather than prose or a URL. */
export const isWord = (text: string): boolean => WORD.test(text) && !text.includes('://') && !FORM_ENCODED.test(text);

/** The text if it is one word. A fact that is taken out of content or a name must not carry prose with it. */
export const wordOf = (value: Value | undefined): string | undefined =>
  typeof value === 'string' && isWord(value) ? value : undefined;

const TITLE = /^\p{Lu}[\p{L}\d-]{0,23}(?: \p{Lu}[\p{L}\d-]{0,23}){1,3}$/u;
const JOB_TITLE = /^(?:[\p{L}\d-]{1,24} ){1,3}(?:agent|assistant|bot|tool)$/iu;

/** Whether a few words read as a name rather than as prose: `Travel Planner`, `billing agent`. */
export const isTitle = (text: string): boolean => TITLE.test(text) || JOB_TITLE.test(text);

/** What instrumentations put after a name: the method that was called, or the kind of span. */
const METHOD = /\.(?:_?a?(?:run|call|forward|invoke|execute|kickoff)(?:_async|_sync|_stream)?|__a?call__|agent|tool)$/;
/** An instance's id in a name would make a new series for each. */
const INSTANCE_ID = /[_-][\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/;

/** The name of an agent or a tool whose span is named after it. */
export function ownName(record: RecordView): string | undefined {
  const name = record.name.replace(METHOD, '').replace(INSTANCE_ID, '');
  return isWord(name) || isTitle(name) ? name : undefined;
}

/** Names an agent or a tool after its span, and gives the kind. An agent without a name only wraps the run. */
export function nameAfterSpan(record: RecordView, kind: RecordKind): RecordKind {
  const key = kind === 'agent' ? KEY.agent : kind === 'tool_call' ? KEY.tool : undefined;
  if (key !== undefined && !record.has(key)) record.add(key, ownName(record));
  return kind === 'agent' && !record.has(KEY.agent) ? 'run' : kind;
}

export const secondsOf = (milliseconds: number | undefined): number | undefined =>
  milliseconds === undefined ? undefined : milliseconds / 1000;
