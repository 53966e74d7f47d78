import { isIPv4, isIPv6 } from 'node:net';
import { ALPHANUMERIC, groupsAt, isAt, matches } from '../chars.js';
import type { Passage } from './passage.js';

/** Every routed address starts with four hex digits, and no slice, time or MAC address does. */
const IPV6_RUN = /(?<=(?<![a-z\d])[\da-f]{4})[\da-f:.]{2,42}/iy;
const FIRST_GROUP_BYTES = 4;

const DOTTED =
  /\d{1,3}(?:\.\d{1,3}){3}(?![a-zA-Z\d]|\.\d|[+.-](?:alpha|beta|rc|dev|final|release|snapshot|jar|tar|zip|dll)|-\d+[.-]?[a-z])/iy;
/** These are the same on every machine, or name a whole network or a version: `120.0.0.0`. */
const NOBODY = /^(?:127\.|0\.|255\.)|\.0\.0$/;
const AFTER_VERSION_LABEL =
  /(?<=(?:(?<![a-z])(?:ver|v|rv|release|build|firmware|revision|section|chapter|clause|oid|(?:upgraded?|updated?) (?:to|from))|versions?)(?: is)?\W{0,4}|[=~><]=|(?:^|[\s(;"'])(?!ip|tcp|udp|host)[a-z][a-z\d-]{0,40}\/|[a-z]{2}-)/iy;

/** At a number. */
export function findIpv4(passage: Passage, start: number): number {
  const [address] = passage.use === 'metadata' ? [] : groupsAt(DOTTED, passage.text, start);
  if (address === undefined || !isIPv4(address) || NOBODY.test(address)) return 0;
  if (passage.hintAt(start) === 'version' || matches(AFTER_VERSION_LABEL, passage.text, start)) return 0;
  return passage.redact('ip', start, start + address.length);
}

/** At a colon. */
export function findIpv6(passage: Passage, colon: number): number {
  const { text } = passage;
  if (passage.use === 'metadata' || !matches(IPV6_RUN, text, colon)) return 0;
  const start = colon - FIRST_GROUP_BYTES;
  const runEnd = IPV6_RUN.lastIndex;
  const run = text.slice(start, runEnd);
  if (isAt(ALPHANUMERIC, text, runEnd) && !/[:.]$/.test(run)) return 0;
  // A full stop, a colon or a port may follow.
  const address = [run, run.replace(/[.:]$/, ''), run.replace(/\.+$/, ''), run.replace(/[:.]\d+[.:]?$/, '')].find(
    isIPv6,
  );
  if (address === undefined || !/\d/.test(address) || /^\d+::\d{0,2}$/.test(address)) return 0;
  return passage.redact('ip', start, start + address.length);
}
