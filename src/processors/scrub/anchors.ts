// Finds the places where the scanner has to stop. Anchors are the bytes that plain lower-case prose lacks. Most of them
// belong to ordinary words, in which no detector finds anything: `The`, `OK`, `don't`, `follow-up`, `42`, `$9.99`. An
// automaton steps over those, since a processor cannot predict their branches and a table has none.

import type { Source } from '../../otlp/source.js';
import { ALPHANUMERIC, BASE64, byteSet, skipBack } from './ascii.js';
import { findFlagged, pairTable } from './search.js';

/** The first match counts. */
const KINDS = {
  lower: /[a-z]/,
  /** Of "Bearer". */
  capitalB: /B/,
  capital: /[A-Z]/,
  digit: /\d/,
  hyphen: /-/,
  apostrophe: /'/,
  structure: /[_"\\%@:=<()[\]{}]/,
  space: /[ \t\r\n]/,
  dot: /\./,
  pause: /[,;!?]/,
  dollar: /\$/,
  /** What may stand within a token or a blob. */
  joint: /[~+/|]/,
  other: /./s,
};
type Kind = keyof typeof KINDS;
const KIND_NAMES = Object.keys(KINDS) as Kind[];
const ANCHOR_KINDS: readonly Kind[] = ['capitalB', 'capital', 'digit', 'hyphen', 'apostrophe', 'structure'];

// Anything longer could be a token after "Bearer", the end of a key such as `xoxb-...`, or a password.
const MAX_LETTERS = 15;
const MAX_CAPITALS = 5;
const MAX_LETTERS_AFTER_HYPHEN = 9;
const MAX_DIGITS = 4;
const MAX_CENTS = 2;

/** The part of a word that is being read, and how many bytes it has so far. */
type State = readonly [part: Part, length?: number];
type Part =
  | 'stop'
  | 'between'
  /** Any further anchor in this word is a stop. */
  | 'rest'
  | 'lower'
  | 'capitalised'
  | 'capitals'
  | 'hyphenated'
  /** Only a space may follow. */
  | 'closed'
  | 'digits'
  | 'amount'
  | 'cents'
  | 'closedNumber'
  /** Only a letter shows that the number has no further groups. */
  | 'afterNumber';

const STOP: State = ['stop'];
const BETWEEN: State = ['between'];

const afterPlain = (kind: Kind): State => (kind === 'space' ? BETWEEN : ANCHOR_KINDS.includes(kind) ? STOP : ['rest']);

function afterWord(kind: Kind): State {
  if (kind === 'dot') return ['closed'];
  if (kind === 'apostrophe') return ['rest'];
  return kind === 'joint' || kind === 'lower' ? STOP : afterPlain(kind);
}

function afterNumber(kind: Kind): State {
  if (kind === 'space') return ['afterNumber'];
  return kind === 'dot' || kind === 'pause' ? ['closedNumber'] : STOP;
}

function wordStart(kind: Kind): State {
  if (kind === 'lower') return ['lower', 1];
  if (kind === 'capital') return ['capitals', 1];
  if (kind === 'digit') return ['digits', 1];
  if (kind === 'dollar') return ['amount', 0];
  return kind === 'hyphen' ? ['closed'] : afterPlain(kind);
}

function transition([part, length = 0]: State, kind: Kind): State {
  const longer: State = [part, length + 1];
  switch (part) {
    case 'between':
      return wordStart(kind);
    case 'rest':
      return afterPlain(kind);
    case 'lower':
      if (kind === 'lower' && length < MAX_LETTERS) return longer;
      // One letter before a quote may be the prefix of a literal.
      if (kind === 'apostrophe' && length > 1) return ['rest'];
      return kind === 'hyphen' && length > 1 ? ['hyphenated', 0] : afterPlain(kind);
    case 'capitals':
      if (kind === 'lower' && length === 1) return ['capitalised', 2];
      return (kind === 'capital' || kind === 'capitalB') && length < MAX_CAPITALS ? longer : afterWord(kind);
    case 'capitalised':
      if (kind === 'hyphen') return ['hyphenated', 0];
      return kind === 'lower' && length < MAX_LETTERS ? longer : afterWord(kind);
    case 'hyphenated':
      if (kind === 'lower' && length < MAX_LETTERS_AFTER_HYPHEN) return longer;
      return length > 0 ? afterWord(kind) : STOP;
    case 'closed':
      return kind === 'space' ? BETWEEN : STOP;
    case 'digits':
    case 'amount':
      if (kind === 'digit' && length < MAX_DIGITS) return longer;
      return kind === 'dot' && part === 'amount' && length > 0 ? ['cents', 0] : afterNumber(kind);
    case 'cents':
      return kind === 'digit' && length < MAX_CENTS ? longer : afterNumber(kind);
    case 'closedNumber':
      return kind === 'space' ? ['afterNumber'] : STOP;
    case 'afterNumber':
      return kind === 'lower' || kind === 'capital' ? wordStart(kind) : STOP;
    default:
      return STOP;
  }
}

const KIND_BITS = 4;
/** A state's row has an entry for each pair of kinds. */
const ROW_BITS = 2 * KIND_BITS;
const STOPPED = 0;
const FIRST_ROW = 1 << ROW_BITS;

/** For each state and each two bytes' kinds, where the next state's row begins. */
function compile(): Uint16Array {
  const states = [STOP, BETWEEN];
  const numbers = new Map(states.map((state, number) => [state.join(), number]));
  const steps: number[][] = [];
  // The list grows as states are reached.
  for (const state of states) {
    const nextStates = KIND_NAMES.map((kind) => transition(state, kind));
    for (const next of nextStates) if (!numbers.has(next.join())) numbers.set(next.join(), states.push(next) - 1);
    steps.push(nextStates.map((next) => numbers.get(next.join()) as number));
  }
  const table = new Uint16Array(states.length << ROW_BITS);
  steps.forEach((row, state) => {
    row.forEach((halfway, first) => {
      steps[halfway]?.forEach((next, second) => {
        table[(state << ROW_BITS) | (second << KIND_BITS) | first] = next << ROW_BITS;
      });
    });
  });
  return table;
}

const KIND_OF = Uint8Array.from({ length: 256 }, (_, byte) =>
  KIND_NAMES.findIndex((kind) => KINDS[kind].test(String.fromCharCode(byte))),
);
const setOf = (kinds: readonly Kind[]) => KIND_OF.map((kind) => Number(kinds.includes(KIND_NAMES[kind] as Kind)));
const KINDS_OF_PAIRS = pairTable(KIND_OF);
const NEXT_ROW = compile();
const STRUCTURE = setOf(['structure']);
const DIGITS = setOf(['digit']);
const IN_WORD = byteSet(/[^ \t\r\n]/);
const STEP_BYTES = 4;

// One table for three searches, which leaves more room in the processor's cache.
const ANCHOR = 1;
const ENDS_WORD = 2;
const ENDS_BASE64 = 4;
const FLAGS = pairTable(
  setOf(ANCHOR_KINDS).map(
    (isAnchor, byte) =>
      (isAnchor ? ANCHOR : 0) | (ALPHANUMERIC[byte] ? 0 : ENDS_WORD) | (BASE64[byte] ? 0 : ENDS_BASE64),
  ),
);

export const nextAnchor = (source: Source, from: number, end: number): number =>
  findFlagged(FLAGS, ANCHOR, source, from, end);
export const wordEnd = (source: Source, from: number, end: number): number =>
  findFlagged(FLAGS, ENDS_WORD, source, from, end);
export const base64End = (source: Source, from: number, end: number): number =>
  findFlagged(FLAGS, ENDS_BASE64, source, from, end);

/** From the start of a word: the start of the first that may not be ordinary. */
function skipOrdinary({ bytes, view }: Source, from: number, end: number): number {
  let at = from;
  for (let row = FIRST_ROW; at + STEP_BYTES <= end; at += STEP_BYTES) {
    const word = view.getInt32(at, true);
    row = NEXT_ROW[row | (KINDS_OF_PAIRS[word & 0xffff] as number)] as number;
    row = NEXT_ROW[row | (KINDS_OF_PAIRS[word >>> 16] as number)] as number;
    if (row === STOPPED) break;
  }
  const wordStart = skipBack(IN_WORD, bytes, at, from);
  const mayFollowNumber =
    wordStart === at &&
    at - from >= STEP_BYTES &&
    (DIGITS[bytes[at - 2] as number] === 1 || DIGITS[bytes[at - 3] as number] === 1);
  return mayFollowNumber ? skipBack(IN_WORD, bytes, at - 1, from) : wordStart;
}

/** In the text from `start` to `end`, the next anchor that is not known to be part of an ordinary word. */
export function nextStop(source: Source, start: number, from: number, end: number): number {
  const { bytes } = source;
  const anchor = nextAnchor(source, from, end);
  if (anchor === end || STRUCTURE[bytes[anchor] as number] === 1) return anchor;
  // Within a word, as in code and ids, the automaton would stop at once.
  if (anchor > start && IN_WORD[bytes[anchor - 1] as number] === 1) return anchor;
  const unsure = skipOrdinary(source, anchor, end);
  return unsure === anchor ? anchor : nextAnchor(source, unsure, end);
}
