import { isSentenceWord } from '../prose.js';
import { INTRODUCES_INPUT, isOperational } from './vocabulary.js';

const MAX_URL_LENGTH = 4096;
const REMOVED_SEGMENT = '*';
const ABSOLUTE = /^([a-z][a-z\d+.-]{0,15}:\/\/)(?:[^/?#]*@)?([^/?#]*)/i;
const HOST = /^(?:[\w.-]{0,253}|\[[\w:.]{2,64}\])(?::\d{1,5})?$/;
/** A route's parameter, an earlier pass's replacement, a number, a version, or an id in hexadecimal. */
const NOT_A_WORD = /^(?:|\*\w*|:\w+|\{[\w:*]+\}|<[\w:]+>|\[[\w:.]+\]|v?[\d.]{1,20}|[\da-f-]{16,64})$/;
const SEGMENT = /^[\w.:$-]{1,64}$/;
/** The segment after a collection names one of its members, as in `/users/greta`. */
const COLLECTION = /^(?:[a-z-]{2,}[^s]s|people|user|profile)$/i;
const MAX_SEGMENT_WORDS = 3;
const MAX_WORD_LENGTH = 24;
const PARAMETER_NAME = /^[\w.$[\]-]{1,40}=/;

function isConstant(segment: string, previous: string): boolean {
  if (NOT_A_WORD.test(segment) || isOperational(segment)) return true;
  if (!SEGMENT.test(segment) || INTRODUCES_INPUT.test(previous)) return false;
  if (COLLECTION.test(previous) && !/\d/.test(segment)) return false;
  const parts = segment.split(/[_.:-]/);
  const words = parts.filter((part) => /^[a-z]+$/i.test(part));
  // A capital suggests a proper noun, and a long run of letters and digits encoded text.
  if (words.some((word) => /^[A-Z]/.test(word) && !isOperational(word))) return false;
  if (parts.some((part) => part.length > MAX_WORD_LENGTH)) return false;
  const uncommon = words.filter((word) => !isOperational(word));
  return uncommon.length <= MAX_SEGMENT_WORDS && (words.length < 3 || !words.some(isSentenceWord));
}

const withoutProse = (path: string): string =>
  path
    .split('/')
    .map((segment, index, all) => (isConstant(segment, all[index - 1] ?? '') ? segment : REMOVED_SEGMENT))
    .join('/');

/** `q=shoes&page=2` becomes `q=&page=`. */
export const sanitiseQuery = (query: string): string =>
  (query.startsWith('?') ? '?' : '') +
  query
    .slice(Number(query.startsWith('?')), MAX_URL_LENGTH)
    .split('&')
    .flatMap((pair) => PARAMETER_NAME.exec(pair) ?? [])
    .join('&');

/** A URL or a path without credentials, query values, fragment and prose. A `route` takes the place of its path. */
export function sanitiseUrl(url: string, route?: string): string {
  const [located = ''] = url.slice(0, MAX_URL_LENGTH).split('#', 1);
  const [prefix = '', scheme = '', host = ''] = ABSOLUTE.exec(located) ?? [];
  if (prefix === '' ? !located.startsWith('/') : !HOST.test(host)) return '';
  const queryStart = located.includes('?') ? located.indexOf('?') : located.length;
  const path =
    route === undefined ? withoutProse(located.slice(prefix.length, queryStart)) : route.replace(/^\/?/, '/');
  const query = sanitiseQuery(located.slice(queryStart + 1));
  return `${scheme}${host}${path}${query && `?${query}`}`;
}

const ROUTE = /^[!-~]{1,256}$/;
const SIGN_OF_RAW_URL = /%[\da-f]{2}|[?&]\w+=[^}]|[a-z]\+[a-z]|:\/\//i;

/** A route is the programmer's pattern, but some instrumentations give the requested path when none matched. */
export const sanitiseRoute = (route: string): string =>
  ROUTE.test(route) && !SIGN_OF_RAW_URL.test(route) ? route : sanitiseUrl(route);
