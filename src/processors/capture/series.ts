// The attributes of resources and data points. They tell series apart and are mostly chosen by whoever runs the
// program, so a single word stays under any key that does not suggest content.
import { isWord } from '../../dialects/dialect.js';
import { DESCRIPTIVE_KEYS } from '../../dialects/standard.js';
import type { Value } from '../../otlp/values.js';
import { decode } from '../index/attribute.js';
import type { Part } from '../index/part.js';
import type { KeyEntry } from '../recognise/catalogue.js';
import { hasSlug } from './prose.js';
import { sanitiseUrl } from './sanitise/url.js';
import { isOperational } from './sanitise/vocabulary.js';
import type { Strictness } from './service-rules.js';
import { isStandIn } from './stand-in.js';

const SUGGESTS_CONTENT =
  /(?:^|[._-])(?:q|query|question|search|terms?|keywords?|prompt|input|output|text|content|message|msg|body|answer|reply|subject|title|args|arguments|params|filename|(?:user|full|first|last|customer|file)[._]?name)$/i;
const MAX_PHRASE_LENGTH = 64;

export const suggestsContent = (key: string, { isInput, role }: KeyEntry): boolean =>
  isInput || role !== undefined || SUGGESTS_CONTENT.test(key.replace(/(?<=[a-z])(?=[A-Z])/g, '_'));

function isPlain(value: Value): boolean {
  if (typeof value !== 'string') return typeof value !== 'object';
  if (value.startsWith('/')) return sanitiseUrl(value) === value;
  if (isWord(value)) return !hasSlug(value);
  return value === '' || (value.length <= MAX_PHRASE_LENGTH && value.split(' ').every(isOperational));
}

export function staysOnSeries(attribute: Part, strictness: Strictness): boolean {
  const { key } = attribute;
  if (DESCRIPTIVE_KEYS.has(key.name)) return true;
  if (strictness === 'agent') return false;
  const value = decode(attribute);
  if (!key.isProse && typeof value === 'string' && isStandIn(value)) return true;
  if (key.syntax !== undefined || key.isProse || suggestsContent(key.name, key)) return false;
  // Addresses and ids come in lists. A list of plain words may be a sentence, or a command line.
  return Array.isArray(value) ? value.every((item) => isPlain(item) && /\d/.test(String(item))) : isPlain(value);
}
