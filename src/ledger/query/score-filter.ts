// The column `scores` of a run, in SQL: its entries, and the filter on them.
import { SCORE_SEPARATOR, SEPARATOR } from '../columns.js';
import { BadQuery } from '../ledger.js';
import type { Clause } from './conditions.js';

const FILTER = /^([^<>=]*[^<>=\s])\s*(?:(<=?|>=?|=)\s*([^<>=\s].*))?$/s;
const NUMBER = /^[+-]?(?:\d{1,20}(?:\.\d{0,30})?|\.\d{1,30})(?:e[+-]?\d{1,2})?$/i;
const REMEDY = 'score: write a name alone, or as in stars<3, stars>=4.5 or thumbs=down; only = takes a label';

/** The text as SQL, where no parameter can be passed. It holds nothing but numbers. */
export const literal = (text: string): string =>
  `(${[...text].map((character) => `chr(${character.codePointAt(0)})`).join(' || ')})`;

const LIST = `string_to_array(scores, ${literal(SCORE_SEPARATOR)})`;
/** A row for each score of a run, to be given the alias `entry`. */
export const ENTRIES = `unnest(${LIST})`;

/** The run's last entry that begins with this name, if there is one. */
export function lastEntry(name: string): string {
  const [start, between] = [literal(name + SEPARATOR), literal(SCORE_SEPARATOR)];
  const pieces = `string_to_array(${between} || scores, ${between} || ${start})`;
  const last = `(${pieces})[NULLIF(array_length(${pieces}, 1), 1)]`;
  return `${start} || split_part(${last}, ${between}, 1)`;
}

const field = (place: number): string => `NULLIF(split_part(entry, ${literal(SEPARATOR)}, ${place}), '')`;

/** The fields of an `entry`. */
export const ENTRY = {
  name: field(1),
  scoreText: field(2),
  score: `CAST(${field(2)} AS FLOAT8)`,
  label: field(3),
  agent: field(4),
} as const;

function comparison(operator: string | undefined, value: string): Clause {
  if (operator === undefined) return { text: 'TRUE', parameters: [] };
  const ofNumber = NUMBER.test(value) && `${ENTRY.score} ${operator} CAST('${Number(value)}' AS FLOAT8)`;
  if (operator === '=') return { text: `(${ENTRY.label} = ? OR ${ofNumber || 'FALSE'})`, parameters: [value] };
  if (!ofNumber) throw new BadQuery(REMEDY);
  return { text: ofNumber, parameters: [] };
}

/** The runs of which any score matches. */
export function hasScore(filter: string | undefined): Clause | undefined {
  if (filter === undefined) return undefined;
  const [, name, operator, value = ''] = FILTER.exec(filter.trim()) ?? [];
  if (name === undefined) throw new BadQuery(REMEDY);
  const { text, parameters } = comparison(operator, value);
  return {
    text: `scores IS NOT NULL AND EXISTS (SELECT 1 FROM ${ENTRIES} entries (entry) WHERE ${ENTRY.name} = ? AND ${text})`,
    parameters: [name, ...parameters],
  };
}
