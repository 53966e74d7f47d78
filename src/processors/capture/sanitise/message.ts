// The constant part of a log line, a status or an exception's message.
import { METHODS, STATUS_CODES } from 'node:http';
import { sanitiseUrl } from './url.js';
import { INTRODUCES_INPUT, isFunctionWord, isOperational } from './vocabulary.js';

/** Stands where the rest of a text was removed. */
export const ELLIPSIS = '…';

const MAX_MESSAGE_LENGTH = 512;
const ERROR_TYPE = /^(?:[a-z_][\w.]{0,80}\.)?_?[A-Z]\w{0,60}(?:Error|Exception|Warning|Timeout)$/;
const MEASURE = /^(?:\d{1,6}(?:\.\d{1,3})?m?s|HTTP\/\d(?:\.\d)?|[-=>|]{1,2})$/;
const PUNCTUATED = /^[[(]?(.*?)[\])]?(?:[:,;!]|\.{1,3})?$/;

export const isHttpMethod = (word: string): boolean => METHODS.includes(word);

function isConstant(word: string): boolean {
  return isOperational(word) || ERROR_TYPE.test(word) || MEASURE.test(word) || Object.hasOwn(STATUS_CODES, word);
}

/** The opening words, for as long as they are operational ones. Empty if they say nothing. */
export function sanitiseMessage(message: string): string {
  const tokens = message.slice(0, MAX_MESSAGE_LENGTH).trim().split(/\s+/);
  const kept: string[] = [];
  let isWhole = message.length <= MAX_MESSAGE_LENGTH;
  let saysSomething = false;
  let isUnchanged = true;
  for (const [index, token] of tokens.entries()) {
    const previous = tokens[index - 1] ?? '';
    // An HTTP client's line: `GET https://host/path "HTTP/1.1 200 OK"`.
    const url = isHttpMethod(previous) && token.startsWith('http') ? sanitiseUrl(token) : '';
    const isResponse = token.startsWith('"HTTP/') || (token.endsWith('"') && kept.some((each) => each[0] === '"'));
    const word = PUNCTUATED.exec(isResponse ? token.replaceAll('"', '') : token)?.[1] ?? '';
    const followsPrompt = previous.endsWith(':') && INTRODUCES_INPUT.test(previous.slice(0, -1));
    if (followsPrompt || !(url || isConstant(word))) {
      isWhole = false;
      break;
    }
    kept.push(url || token);
    isUnchanged &&= url === '' || url === token;
    saysSomething ||= !isFunctionWord(word) && /\w/.test(word);
  }
  if (!saysSomething) return '';
  if (isWhole) return isUnchanged ? message : kept.join(' ');
  // Function words after a colon are the start of what was removed.
  const lastClause = kept.findLastIndex((token) => token.endsWith(':')) + 1;
  if (kept.slice(lastClause).every(isFunctionWord)) kept.length = lastClause;
  return `${kept.join(' ')} ${ELLIPSIS}`;
}
