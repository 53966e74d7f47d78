import { isIPv4, isIPv6 } from 'node:net';
import { ALPHANUMERIC, byteSet, excerpt, isAt, skip } from '../ascii.js';
import { type Passage, wordsBefore } from './passage.js';

const MAX_IPV6_BYTES = 46;
const IPV6_BYTES = byteSet(/[\da-f:.]/i);

const DOTTED =
  /^\d{1,3}(?:\.\d{1,3}){3}(?![a-zA-Z\d]|\.\d|[+.-](?:alpha|beta|rc|dev|final|release|snapshot|jar|tar|zip|dll)|-\d+[.-]?[a-z])/i;
/** These are the same on every machine, or name a whole network or a version: `120.0.0.0`. */
const NOBODY = /^(?:127\.|0\.|255\.)|\.0\.0$/;
const VERSION_CONTEXT =
  /\b(?:versions?|ver|v|rv|release|build|firmware|revision|section|chapter|clause|oid|(?:upgraded?|updated?) (?:to|from))(?: is)?\W{0,4}$|[=~><]=$|(?:^|[\s(;"'])(?!ip|tcp|udp|host)[a-z][a-z\d-]*\/$|[a-z]{2}-$/;

/** At a number, of which `text` is the start. */
export function findIpv4(passage: Passage, start: number, text: string): number {
  const address = DOTTED.exec(text)?.[0];
  if (address === undefined || !isIPv4(address) || NOBODY.test(address)) return 0;
  if (passage.hintAt(start) === 'version' || VERSION_CONTEXT.test(wordsBefore(passage, start))) return 0;
  return passage.redact('ip', start, start + address.length);
}

/** At four hex digits before a colon: every routed address starts so, and no slice, time or MAC address does. */
export function findIpv6(passage: Passage, start: number): number {
  const runEnd = skip(IPV6_BYTES, passage.bytes, start, Math.min(passage.end, start + MAX_IPV6_BYTES));
  const run = excerpt(passage, start, runEnd);
  if (isAt(ALPHANUMERIC, passage, runEnd) && !/[:.]$/.test(run)) return 0;
  // A full stop, a colon or a port may follow.
  const address = [run, run.replace(/[.:]$/, ''), run.replace(/\.+$/, ''), run.replace(/[:.]\d+[.:]?$/, '')].find(
    isIPv6,
  );
  if (address === undefined || !/\d/.test(address) || /^\d+::\d{0,2}$/.test(address)) return 0;
  return passage.redact('ip', start, start + address.length);
}
