// The dialects' tables, merged into look-ups by key, name and scope. A set of dialects is a bit mask over DIALECTS.
import { ATTR } from '../../conventions.js';
import { DIALECTS } from '../../dialects/all.js';
import { type DeclaredRole, type Dialect, isWord, type Syntax } from '../../dialects/dialect.js';
import { genai } from '../../dialects/genai.js';
import { declaredKey, type Key } from '../../dialects/keys.js';
import { hasSlug } from '../capture/prose.js';
import { createGlobMap, createGlobSet } from '../glob.js';
import { createTextMemo } from '../text-memo.js';

/** What a value must be to stay as metadata. */
export const SHAPE = { none: 0, any: 1, name: 2, id: 3, word: 4, numbers: 5 } as const;
export type Shape = (typeof SHAPE)[keyof typeof SHAPE];

export interface KeyEntry {
  /** `none` for content. */
  readonly shape: Shape;
  /** The dialects under whose scope or name a word under this key is metadata. */
  readonly bareIn: number;
  /** The dialects that this key gives away, making its record agent telemetry. */
  readonly dialects: number;
  /** The attribute that this key is an alias of. */
  readonly canonical: Key | undefined;
  /** The role of its value when that is content, if a dialect gives one. */
  readonly role: DeclaredRole | undefined;
  readonly syntax: Syntax | undefined;
  /** Whether its value is content even as a number or a single word. */
  readonly isInput: boolean;
}

export interface NameEntry {
  readonly text: string;
  /** Whether it is known not to be prose. */
  readonly isPlain: boolean;
  readonly dialects: number;
  /** The role of the content of an event with this name. */
  readonly role: DeclaredRole | undefined;
}

export interface ScopeEntry {
  readonly name: string;
  readonly dialects: number;
}

if (DIALECTS.length > 32) throw new Error('a set of dialects has only 32 bits');

type List = (dialect: Dialect) => readonly string[] | undefined;

const listed = (list: List): string[] => DIALECTS.flatMap((dialect) => list(dialect) ?? []);

function dialectsListing(list: List): (text: string) => number {
  const sets = DIALECTS.map((dialect) => createGlobSet(list(dialect) ?? []));
  return (text) => sets.reduce((mask, includes, index) => (includes(text) ? mask | (1 << index) : mask), 0);
}

/** Turns tables of the form `{ value: globs }` round. */
function invert<Value extends string>(
  tables: (Readonly<Partial<Record<Value, readonly string[]>>> | undefined)[],
): (text: string) => Value | undefined {
  const rows = tables.flatMap((table) => Object.entries(table ?? {}) as [Value, readonly string[]][]);
  return createGlobMap(rows.flatMap(([value, globs]) => globs.map((glob) => [glob, value] as const)));
}

const shapeOf = invert<keyof typeof SHAPE>([
  {
    any: listed((dialect) => dialect.declaredSafe),
    name: listed((dialect) => dialect.names),
    id: listed((dialect) => dialect.ids),
    word: listed((dialect) => dialect.words),
    numbers: listed((dialect) => dialect.numbers),
  },
]);
const canonicalOf = invert(DIALECTS.map((dialect) => dialect.aliases));
// Reasoning comes first, so that no wider pattern such as `gen_ai.completion.*` claims it.
const roleOf = invert<DeclaredRole>([
  { reasoning: listed((dialect) => dialect.content?.reasoning) },
  ...DIALECTS.map((dialect) => dialect.content),
]);
const syntaxOf = invert(DIALECTS.map((dialect) => dialect.syntaxes));
const isInput = createGlobSet(listed((dialect) => dialect.inputs));
const spreads = createGlobSet(listed((dialect) => dialect.spreads));
const markedBy = dialectsListing((dialect) => dialect.markers);
const bareIn = dialectsListing((dialect) => dialect.bareWords);

export function describeKey(key: string): KeyEntry {
  const canonical = canonicalOf(key);
  return {
    shape: SHAPE[shapeOf(canonical ?? key) ?? 'none'],
    bareIn: bareIn(key),
    dialects: spreads(key) ? 0 : markedBy(key),
    canonical: canonical === undefined ? undefined : declaredKey(canonical),
    role: roleOf(key),
    syntax: syntaxOf(key),
    isInput: isInput(key),
  };
}

export const isIdentity = (key: string): boolean => key === ATTR.user || key === ATTR.session;

const namedBy = dialectsListing((dialect) => dialect.markerNames);
const fixedNames = new Set(listed((dialect) => dialect.fixedNames));
const operations = new Set(listed((dialect) => dialect.operations));
const eventRoles = new Map(DIALECTS.flatMap((dialect) => Object.entries(dialect.events ?? {})));

/** A loop's numbered pass, and a method of a class that has a parameter: `Step 1`, `Predict(Signature).forward`. */
const GENERATED_NAME = /^(?:(?:step|turn|iteration|round|cycle|attempt) #?\d{1,4}|\w{1,64}\(\w{1,64}\)\.\w{1,32})$/i;

function isPlainName(name: string): boolean {
  if (name === '' || isWord(name) || fixedNames.has(name) || GENERATED_NAME.test(name)) return true;
  const space = name.indexOf(' ');
  return space > 0 && operations.has(name.slice(0, space)) && isWord(name.slice(space + 1));
}

export const describeName = createTextMemo(
  (text): NameEntry => ({
    text,
    isPlain: isPlainName(text) && !hasSlug(text),
    dialects: namedBy(text),
    role: eventRoles.get(text),
  }),
);

const scopedBy = dialectsListing((dialect) => dialect.scopes);

export const describeScope = createTextMemo((name): ScopeEntry => ({ name, dialects: scopedBy(name.toLowerCase()) }));

/** The functions of a set of dialects, in the order in which they run. */
export interface Behaviour {
  readonly readers: readonly NonNullable<Dialect['read']>[];
  readonly cacheTests: readonly NonNullable<Dialect['countsCacheApart']>[];
  readonly unmarkedReasoning: readonly NonNullable<Dialect['unmarkedReasoning']>[];
}

const behaviours = new Map<number, Behaviour>();

/** The GenAI conventions are always among the dialects, and come last. */
export function behaviourOf(mask: number): Behaviour {
  let behaviour = behaviours.get(mask);
  if (behaviour === undefined) {
    const dialects = DIALECTS.filter((dialect, index) => mask & (1 << index) || dialect === genai);
    behaviour = {
      readers: dialects.flatMap((dialect) => dialect.read ?? []),
      cacheTests: dialects.flatMap((dialect) => dialect.countsCacheApart ?? []),
      unmarkedReasoning: dialects.flatMap((dialect) => dialect.unmarkedReasoning ?? []),
    };
    behaviours.set(mask, behaviour);
  }
  return behaviour;
}
