// The endpoints for comparisons and patterns.
import { z } from 'zod';
import type { ScoreSettings } from '../config/scores.js';
import { COMPARED_MEASURES, RUN_OUTCOMES } from '../conventions.js';
import type * as answers from '../insights/answers.js';
import { PATTERN_ORDERS, VERDICTS } from '../insights/answers.js';
import { dimensionOf, type SideName, type SideQuery } from '../insights/compare/sides.js';
import { findPatterns, withPatternOf } from '../insights/patterns.js';
import { BadQuery, type Ledger } from '../ledger/ledger.js';
import type { AsRecorded } from '../processors/recorded-names.js';
import { filtered, like, paging, timeRange, withLabels } from './queries.js';
import { type Route, route } from './route.js';
import { named } from './shapes.js';

const text = z.string();
const number = z.number();
const time = number.describe('Milliseconds since the epoch.');
const path = z.array(text).describe('Tools, and `handoff:AGENT`, in order.');

const side = named<answers.Side>('Side', {
  value: text,
  runs: number,
  left_out: number.describe('Runs that are in no measure, since they are partial or still going.'),
  examples: z.array(text).describe('The ids of recent runs that show the first of the changes.'),
});

const change = named<answers.Change>('Change', {
  measure: z.enum(COMPARED_MEASURES),
  name: text.optional().describe("The tool's or the score's."),
  label: text.optional().describe("The score's label."),
  a: number.optional(),
  b: number.optional(),
  interval: z.tuple([number, number]).optional().describe('Where `b - a` lies in the long run.'),
  differs: z.boolean().describe('Whether the interval leaves out zero.'),
  verdict: z.enum(VERDICTS).describe('Of `b`.'),
  note: text.optional(),
});

const pathChange = named<answers.PathChange>('PathChange', {
  path,
  runs: number,
  share: number,
  differs: z.boolean().describe('False where the other side may lack it by chance.'),
  example: text,
});

const comparison = named<answers.Comparison>('Comparison', {
  by: text,
  summary: text.describe('What changed most, in plain words.'),
  a: side,
  b: side,
  changes: z.array(change).describe('The largest clear change first.'),
  appeared: z.array(pathChange),
  vanished: z.array(pathChange),
});

const pattern = named<answers.Pattern>('Pattern', {
  id: text.describe('For the filter `pattern`.'),
  path,
  outcome: z.enum(RUN_OUTCOMES),
  escalated: z.boolean(),
  error_type: text.optional(),
  error_frame: text.optional().describe("The top frame of the error's stack trace."),
  runs: number,
  in_progress: number.describe('Among `runs`.'),
  share: number,
  cost_usd: number.describe('Of the priced calls only.'),
  unpriced_calls: number,
  calls_without_usage: number,
  first_seen: time,
  last_seen: time,
  is_new: z.boolean(),
  examples: z.array(text).describe('Run ids.'),
});

const patterns = named<answers.Patterns>('Patterns', {
  patterns: z.array(pattern),
  rest: z.strictObject({ patterns: number, runs: number }),
});

const STRETCH_REMEDY = 'write a stretch of time as FROM..TO, such as 14d..7d, 7d.. or 2027-01-01..2027-02-01';

function stretchOf(name: SideName, value: string): SideQuery {
  const ends = value.split('..').map((end) => end.trim() || undefined);
  const { data } = z.object(timeRange).safeParse({ since: ends[0], until: ends[1] });
  if (ends.length !== 2 || !data) throw new BadQuery(`${name}: ${STRETCH_REMEDY}`);
  const { since = Number.NEGATIVE_INFINITY, until = Number.POSITIVE_INFINITY } = data;
  if (since >= until) throw new BadQuery(`${name}: write the earlier time first, as in 14d..7d`);
  return { value, ...data };
}

const value = (description: string) =>
  z.string({ error: 'name both sides, as in by=version&a=1.3&b=1.4' }).describe(description);

export function insightRoutes(
  within: Ledger['within'],
  labels: readonly string[],
  asRecorded: AsRecorded,
  scores: ScoreSettings,
): Route[] {
  const sideOf = (by: string, name: SideName, value: string): SideQuery =>
    by === 'time' ? stretchOf(name, value) : { value: asRecorded({ [by]: value })[by] as string };
  return [
    route({
      method: 'GET',
      role: 'view',
      heedsServices: true,
      path: '/api/compare',
      summary: 'Whether the runs of `b` are better or worse than those of `a`, measure by measure, with example runs.',
      query: filtered(labels, {
        by: z
          .string({ error: 'name what to compare by, as in by=version&a=1.3&b=1.4' })
          .describe(
            'A label such as `version` or `label.version`, or `time`, `service`, `agent`, `model`, `provider`, `tool`, `user`, `session`, `outcome`, `error_type` or `score.NAME`.',
          ),
        a: value('The value to compare with. By `time`, a stretch such as `14d..7d`.'),
        b: value('The value to judge. By `time`, a stretch such as `7d..`.'),
      }),
      answer: comparison,
      async handle({ services, query }) {
        const by = dimensionOf(query.by, labels);
        const { compare } = await import('../insights/compare/compare.js');
        const sides = { a: sideOf(by, 'a', query.a), b: sideOf(by, 'b', query.b) };
        return compare(within(services), { ...withLabels(query), by, ...sides }, scores);
      },
    }),
    route({
      method: 'GET',
      role: 'view',
      heedsServices: true,
      path: '/api/patterns',
      summary:
        'Runs in groups of one path, outcome and error, commonest first. With `outcome=error`, what keeps failing.',
      query: filtered(labels, {
        new: z
          .stringbool()
          .optional()
          .describe('Only those first seen after `since`, or without that, in the last day.'),
        like: like.describe('Only the pattern of this run, by its run or invocation id.'),
        sort: z.enum(PATTERN_ORDERS).optional().describe('What to list by, largest first: `runs` unless given.'),
        limit: paging.limit.describe('How many patterns to list: 50 unless given.'),
      }),
      answer: patterns,
      handle: async ({ services, query }) =>
        findPatterns(within(services), await withPatternOf(within(services), withLabels(query))),
    }),
  ];
}
