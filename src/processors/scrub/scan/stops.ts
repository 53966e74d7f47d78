// Where the scanner stops. All other text is passed over by one compiled expression, so a detector that needs to be
// called at a new kind of place needs a row here.
import { anyOf, matches } from '../chars.js';
import { WIDE_START } from './escapes.js';

/** Each row has the bytes at which it may stop, and what must hold just after such a byte. */
const STOPS: readonly (readonly [bytes: RegExp, condition: string])[] = [
  [/["{}[\]():=<%\\@]/, ''],
  [
    /[\d]/,
    // Only at the first of a run of digits.
    `(?<!\\d\\d)${anyOf({
      number: /(?!\d{3}-\d\d-\d\d[ ,.])(?=(?:[ .()+\xc2\xa0\xe2\x80\x89\x91\x93\xaf-]{0,3}\d){5})/,
      address: /(?=\d{0,2}\.\d+\.\d+\.\d)/,
      besideLetter: /(?:(?<=[A-Za-z!#&*_].|\w\$.)|(?=\d*[A-Za-z!#$&*]))(?:(?<=[!-~]{4})|(?=[!-~]{3})|(?=\d[ -]))/,
      longWord: /(?=[\w-]{10})/,
    })}`,
  ],
  [
    /[A-Z]/,
    anyOf({ longWord: /(?=[\w-]{10})(?![a-z]{2,15}\b)/, authScheme: /(?<=[Bb]earer .|[Bb]asic .)|(?=earer |EARER )/ }),
  ],
  [/[']/, "(?<![a-z]{2}')"],
  [/[_-]/, anyOf({ afterPrefix: /(?=[A-Za-z\d]{10})/, option: /(?<![\w-].)(?=[-pau])/, armour: /(?=----BEGIN )/ })],
  // Digits of other scripts, and full-width characters.
  [/[\xd9\xdb\xe0\xef]/, `(?<=(?=${WIDE_START})[^])`],
];
const FIRST_BYTES = `[${STOPS.map(([bytes]) => bytes.source.slice(1, -1).replace(/-$/, '\\-')).join('')}]`;
const STOP = new RegExp(
  `${FIRST_BYTES}(?:${STOPS.map(([bytes, condition]) => `(?<=${bytes.source})${condition}`).join('|')})`,
  'g',
);

/** The next stop, or the text's length. */
export const nextStop = (text: string, from: number): number =>
  matches(STOP, text, from) ? STOP.lastIndex - 1 : text.length;
