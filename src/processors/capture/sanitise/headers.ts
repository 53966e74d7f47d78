// Values that a client writes into its request's headers, and that instrumentations copy as they are.
import { isIP } from 'node:net';

const MAX_HEADER_LENGTH = 512;
const PRODUCT = /^[a-z][\w.@/-]{0,63}\/v?\d[\w.+-]{0,31}$/i;
const BARE_PRODUCT = /^(?:node|undici|node-fetch|okhttp|Ruby|Faraday|got|OpenAI\/\w+)$/;
const PLATFORM =
  /^(?:v?[\d._]{1,16}|rv:[\d.]+|Windows|NT|Win64|WOW64|x64|x86_64|arm64|aarch64|X11|Linux|Ubuntu|CrOS|Macintosh|Intel|Mac|OS|X|iPhone|iPad|CPU|Android|K|wv|Mobile|KHTML|like|Gecko|compatible)$/i;

/** The opening products, versions and platforms. */
export function sanitiseUserAgent(userAgent: string): string {
  const tokens = userAgent.slice(0, MAX_HEADER_LENGTH).split(' ');
  const end = tokens.findIndex((token) => {
    const word = token.replace(/^\(|[;,)]$/g, '');
    return !PRODUCT.test(word) && !BARE_PRODUCT.test(word) && !PLATFORM.test(word);
  });
  return (end < 0 ? tokens : tokens.slice(0, end)).join(' ');
}

export const sanitiseClientAddress = (address: string): string => (isIP(address) === 0 ? '' : address);

const STATE_MEMBER = /^[a-z\d][\w*/@-]{0,40}=([\w.:;~-]{1,256})$/;
/** Three letters are a word too, unless they are a key or its value, as in `t.tid:1;o:rum`. */
const STATE_WORD = /[a-z]{4}|(?<!:)[a-z]{3}(?!:)/i;
const HEXADECIMAL = /[\da-f]{8,}/gi;

/** The members that hold numbers, ids and flags, as those of samplers do, and no word. */
export const sanitiseTraceState = (state: string): string =>
  state
    .slice(0, MAX_HEADER_LENGTH)
    .split(',')
    .filter((member) => {
      const value = STATE_MEMBER.exec(member.trim())?.[1];
      return value !== undefined && !STATE_WORD.test(value.replace(HEXADECIMAL, '0'));
    })
    .join(',');
