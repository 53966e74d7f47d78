// The name of a span or event that is not an agent's. Instrumentations build theirs from operational words, identifiers
// and routes: `GET /ask http send`, `middleware - jsonParser`, `SELECT shop`.
import { hasSlug, isSentenceWord } from '../prose.js';
import { ELLIPSIS, isHttpMethod } from './message.js';
import { sanitiseUrl } from './url.js';
import { INTRODUCES_INPUT, isOperational } from './vocabulary.js';

const MAX_NAME_LENGTH = 256;
const MAX_TOKENS = 8;
const MAX_IDENTIFIERS = 2;
/** A longer name with a word that is not known is prose. */
const MAX_TOKENS_WITH_UNKNOWN = 3;
const CODE = /^[\w\p{sc=Latin}\p{sc=Cyrillic}\p{sc=Greek}.:/@$<>#()[\]{}\\*|\ufffd-]+$/u;
const IDENTIFIER = /[^.:][_.:/#\\][^.]|[a-z][A-Z]|[a-z]-?\d|^[<([].*[>)\]]$/;
const LOCATION = /^(?:\/|[a-z]+:\/\/)/;
const FILLER = /^(?:\d{1,3}|[-:|>*]{1,2})$/;

function isCode(token: string): boolean {
  if (!CODE.test(token) || hasSlug(token)) return false;
  // `search:rash`, `cache/search/rash` or `ask(rash)`.
  const parts = token.split(/[:/([\])]+/).filter((part) => part !== '');
  if (parts.some((part, index) => INTRODUCES_INPUT.test(parts[index - 1] ?? '') && !isOperational(part))) return false;
  // A slug, such as `why-is-my-order-late`.
  const words = token.split('-');
  return words.length < 3 || !words.some(isSentenceWord);
}

/**
 * The name with its path sanitised, or undefined if it is prose. `isStated` says whether a text is the value of one of
 * the record's listed attributes, and `route` is a server's.
 */
export function sanitiseName(name: string, isStated: (text: string) => boolean, route?: string): string | undefined {
  const tokens = name.slice(0, MAX_NAME_LENGTH).split(' ');
  if (name.length > MAX_NAME_LENGTH || tokens.length > MAX_TOKENS) return undefined;
  let identifiers = MAX_IDENTIFIERS;
  let unknownWords = tokens.length <= MAX_TOKENS_WITH_UNKNOWN ? 1 : 0;
  let isInput = false;
  for (const [index, token] of tokens.entries()) {
    const word = token.replace(/:$/, '');
    if (isOperational(word) || isHttpMethod(word) || FILLER.test(token) || token === ELLIPSIS || isStated(token)) {
      isInput ||= word !== token || INTRODUCES_INPUT.test(word);
    } else if (isInput) {
      return undefined;
    } else if (LOCATION.test(token)) {
      tokens[index] = sanitiseUrl(token, route);
      // A path may have spaces in it.
      isInput = true;
    } else if (isHttpMethod(tokens[index - 1] ?? '') && token.includes('/')) {
      // Django and ASP.NET leave out the first slash.
      tokens[index] = sanitiseUrl(`/${token}`, route).slice(1);
      isInput = true;
    } else if (!isCode(token)) {
      return undefined;
    } else if (tokens.length > 1) {
      const fits = IDENTIFIER.test(token) ? identifiers-- > 0 : /^[a-z-]+$/.test(token) && unknownWords-- > 0;
      if (!fits || isSentenceWord(token)) return undefined;
      isInput = INTRODUCES_INPUT.test(token);
    }
  }
  return tokens.join(' ');
}
