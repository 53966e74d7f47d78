import { hasSlug } from '../prose.js';
import { INTRODUCES_INPUT, isOperational } from './vocabulary.js';

const MAX_URL_LENGTH = 4096;
const REMOVED_SEGMENT = '*';
const ABSOLUTE = /^([a-z][a-z\d+.-]{0,15}:\/\/)(?:[^/?#]*@)?([^/?#]*)/i;
const HOST = /^(?:[\w.-]{0,253}|\[[\w:.]{2,64}\])(?::\d{1,5})?$/;
/** A route's parameter, an earlier pass's replacement, a version, or an id in hexadecimal. */
const NOT_A_WORD = /^(?:|\*\w*|:\w+|\{[\w:*]+\}|<[\w:]+>|\[[\w:.]+\]|v[\d.]{1,20}|[\da-f-]{16,64}|\.well-known)$/;
const SEGMENT = /^[\w.:$-]{1,64}$/;
/** The segment after a collection names one of its members, as in `/users/greta`. */
const COLLECTION = /^(?:[a-z-]{2,}[^s]s|people|person|user|profile|author|_doc)$/i;
const MODELS = /^(?:models?|deployments|engines)$/;
const RPC_METHOD = /^\/(?:[a-z]\w{0,31}\.){1,8}[A-Z]\w{0,63}\/[A-Z]\w{0,63}$/;
/** Letters, which a year or a counter may follow. File types say nothing. */
const WORD = /^(?!(?:[cm]?js|css|html|php|aspx|xml|txt|ico|png|svg|pdf)$)[a-z]+(?=\d*$)/i;
const SPACED = /\s|%20/;
const MAX_WORD_LENGTH = 24;
const PARAMETER_NAME = /^[\w.$[\]-]{1,40}=/;

function isConstant(segment: string, previous: string, followsPrompt: boolean): boolean {
  if (NOT_A_WORD.test(segment) || isOperational(segment)) return true;
  if (!SEGMENT.test(segment) || followsPrompt) return false;
  const parts = segment.split(/[_.:-]/);
  // A long run of letters and digits suggests encoded text.
  if (parts.some((part) => part.length > MAX_WORD_LENGTH) || hasSlug(segment)) return false;
  if (MODELS.test(previous) && /\d/.test(segment)) return true;
  const words = parts.flatMap((part) => WORD.exec(part)?.[0].split(/(?<=[a-z])(?=[A-Z])/) ?? []);
  const uncommon = words.filter((word) => !isOperational(word));
  // An id may have a short prefix, as in `/orders/ord_42`.
  if (COLLECTION.test(previous) && (!/\d/.test(segment) || uncommon.some((word) => word.length > 3))) return false;
  // Two unknown words are a slug or a person's name, and a capital suggests a proper noun.
  return uncommon.length <= 1 && !uncommon.some((word) => /^[A-Z]/.test(word));
}

function withoutProse(path: string): string {
  if (RPC_METHOD.test(path)) return path;
  const segments = path.split('/');
  // A text that was not encoded may have slashes of its own.
  const prompt = segments.findIndex((segment) => INTRODUCES_INPUT.test(segment) || SPACED.test(segment));
  return segments
    .map((segment, index) =>
      isConstant(segment, segments[index - 1] ?? '', prompt >= 0 && index > prompt) ? segment : REMOVED_SEGMENT,
    )
    .join('/');
}

/** `q=shoes&page=2` becomes `q=&page=`. */
export const sanitiseQuery = (query: string): string =>
  (query.startsWith('?') ? '?' : '') +
  query
    .slice(Number(query.startsWith('?')), MAX_URL_LENGTH)
    .split('&')
    .flatMap((pair) => PARAMETER_NAME.exec(pair) ?? [])
    .filter((name) => !hasSlug(name))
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
const SIGN_OF_RAW_URL = /%[\da-f]{2}|[?&]\w+=[^}]|[a-z]\+[a-z]|:\/\/|\w\?\w/i;
const PROPER_NAME = /[A-Z][a-z]+[_-][A-Z][a-z]/;

/** A route is the programmer's pattern, but some instrumentations give the requested path when none matched. */
export function sanitiseRoute(pattern: string): string {
  // Go's patterns start with their method.
  const route = pattern.replace(/^[A-Z]{3,7} (?=\/)/, '');
  const isPattern = ROUTE.test(route) && !SIGN_OF_RAW_URL.test(route) && !PROPER_NAME.test(route) && !hasSlug(route);
  return isPattern ? route : sanitiseUrl(route);
}
