// The users and sessions that stored observations name. A decoded one has only one of each, though it may name two.
import { ATTR } from '../../conventions.js';
import { viewOf } from '../../otlp/source.js';
import { ATTRIBUTES, numberOf, OTHER_SESSION, OTHER_USER } from './attributes.js';
import type { Encoded } from './decode.js';
import { CODE, Entries, SCOPE_HASH_BYTES } from './format.js';

const USERS = [ATTR.user, OTHER_USER].map(numberOf);
const SESSIONS = [ATTR.session, OTHER_SESSION].map(numberOf);

export function forEachSubject(
  { bytes, start, end }: Omit<Encoded, 'receivedAt'>,
  visit: (name: string, isUser: boolean) => void,
): void {
  for (const entry = new Entries(viewOf(bytes), start, end); entry.next(); ) {
    if (entry.code === CODE.resource)
      forEachSubject({ bytes, start: entry.start + SCOPE_HASH_BYTES, end: entry.end }, visit);
    const number = entry.code - CODE.firstAttribute;
    const isUser = USERS.includes(number);
    if (!isUser && !SESSIONS.includes(number)) continue;
    const name = ATTRIBUTES[number]?.read?.(bytes, entry.start, entry.end);
    if (typeof name === 'string') visit(name, isUser);
  }
}
