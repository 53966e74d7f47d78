// Where the scanner stops. All other text is passed over by one compiled expression, so a detector that needs to be
// called at a new kind of place needs a row here.
import { anyOf, charSet, matches, skip } from '../chars.js';
import { WIDE_START } from './escapes.js';

const PUNCTUATION = /["{}[\]():=<%\\@]/;
/** Each row has the bytes at which it may stop, and what must hold just after such a byte. */
const STOPS: readonly (readonly [bytes: RegExp, condition: string])[] = [
  [
    /[\d]/,
    anyOf({
      number:
        /(?<!\d\d)(?=(?:[ .()+\xc2\xa0\xe2\x80\x89\x91\x93\xaf-]{0,3}\d){5}|\d{0,2}\.\d+\.\d+\.\d)(?!\d{3}-\d\d-\d\d[ ,.])/,
      besideLetter: /(?:(?<=[A-Za-z!#$&*_].)|(?=[A-Za-z!#$&*]))(?:(?<=[!-~]{4})|(?=[!-~]{3})|(?=\d[ -]))/,
      longWord: /(?=[\w-]{10})/,
    }),
  ],
  [
    /[A-Z]/,
    anyOf({ longWord: /(?=[\w-]{10})(?![a-z]{2,15}\b)/, authScheme: /(?<=[Bb]earer .|[Bb]asic .)|(?=earer |EARER )/ }),
  ],
  [PUNCTUATION, ''],
  [/[']/, "(?<![a-z]{2}')"],
  [/[_-]/, anyOf({ afterPrefix: /(?=[A-Za-z\d]{10})/, option: /(?<![\w-].)(?=[-pau])/, armour: /(?=----BEGIN )/ })],
  [/[\xd9\xdb\xe0\xef]/, `(?<=(?=${WIDE_START})[^])`],
];
const FIRST_BYTES = `[${STOPS.map(([bytes]) => bytes.source.slice(1, -1).replace(/-$/, '\\-')).join('')}]`;
const STOP = new RegExp(
  `${FIRST_BYTES}(?:${STOPS.map(([bytes, condition]) => `(?<=${bytes.source})${condition}`).join('|')})`,
  'g',
);

/** Up to here a loop beats the fixed cost of a search. */
const NEAR_BYTES = 24;
const NEVER_STOPS = charSet(new RegExp(`[^${FIRST_BYTES.slice(1)}`));
const ALWAYS_STOPS = charSet(PUNCTUATION);

/** The next stop, or the text's length. */
export function nextStop(text: string, from: number): number {
  const at = skip(NEVER_STOPS, text, from, from + NEAR_BYTES);
  if (at >= text.length) return text.length;
  if (ALWAYS_STOPS[text.charCodeAt(at)] === 1) return at;
  return matches(STOP, text, at) ? STOP.lastIndex - 1 : text.length;
}
