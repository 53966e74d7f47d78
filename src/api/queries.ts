// The parameters that endpoints share. An unknown one is refused, since a filter that is ignored gives wrong numbers.
import { z } from 'zod';
import type { Labels } from '../actions/action.js';
import { parseDuration } from '../config/scalars.js';
import { ACTION_KINDS, labelOfScope, RUN_OUTCOMES } from '../conventions.js';

const TIME_REMEDY =
  'write a time such as 2027-01-31T09:00:00Z or 2027-01-31, an age such as 24h, or epoch milliseconds';
const EPOCH_MS = /^(?:0|\d{12,15})$/;
/** A plus that was not escaped in the URL arrives as a space. */
const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+ -]\d\d:?\d\d)?)?$/i;

function parseTime(text: string): number {
  if (EPOCH_MS.test(text)) return Number(text);
  const [, date, clock = '00:00', zone = 'Z'] = ISO_TIME.exec(text) ?? [];
  if (date === undefined) return Date.now() - (parseDuration(text) ?? Number.NaN);
  return z.iso.date().safeParse(date).success ? Date.parse(`${date}T${clock}${zone.replace(' ', '+')}`) : Number.NaN;
}

/** An agent's clock may be ahead of the collector's by this much. */
const CLOCK_SKEW_MS = 60_000;

/** The last hour ends now, so it leaves out what a wrong clock has dated later. */
export function endingNow(query: Readonly<Record<string, unknown>>): object {
  const { since } = query;
  const isAge = typeof since === 'string' && !EPOCH_MS.test(since) && parseDuration(since) !== undefined;
  return isAge ? { until: String(Date.now() + CLOCK_SKEW_MS), ...query } : query;
}

function isTimeZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat('en', { timeZone }));
  } catch {
    return false;
  }
}

export const timeZone = z.string().refine(isTimeZone, 'write the name of a time zone, such as America/Los_Angeles');

const time = z
  .string()
  .transform(parseTime)
  .pipe(z.number({ error: TIME_REMEDY }).transform(Math.round));
const text = (description: string) => z.string().optional().describe(description);
const lowerCase = <Values extends readonly [string, ...string[]]>(values: Values) =>
  z.preprocess((value) => String(value).toLowerCase(), z.enum(values));

export const timeRange = {
  since: time
    .optional()
    .describe('From this time: ISO 8601 (UTC unless it says otherwise), epoch milliseconds, or an age such as `24h`.'),
  until: time.optional().describe('Before this time. Where `since` is an age, now unless given.'),
};

export const filter = {
  service: text('A `service.name`.'),
  agent: text("An agent's name."),
  session: text('A session id.'),
  user: text('A user id.'),
  tool: text("A tool's name."),
  model: text("A model's name."),
  outcome: lowerCase(RUN_OUTCOMES).optional().describe('How it ended.'),
  error_type: text("An error's type."),
  score: text('Runs with such a score: a name alone, or as in `stars<3`, `stars>=4.5` or `thumbs=down`.'),
  pattern: text('The runs of one pattern, by its `id` in `/api/patterns`.'),
  escalated: z.stringbool().optional().describe('Runs with an escalation.'),
  tool_failed: z.stringbool().optional().describe('Runs in which a tool call failed; with `tool`, one of that tool.'),
  blocked: z.stringbool().optional().describe('Runs in which something was blocked; with `tool`, a call of that tool.'),
  search: text('A whole run, invocation, trace, session or user id.'),
  ...timeRange,
};

export const like = text('The runs with the same pattern as this one, by its run or invocation id.');

export const kind = lowerCase(ACTION_KINDS).optional().describe('A kind of action.');

/** The filter and its labels, with the endpoint's `own` parameters. */
export const filtered = <Own extends z.ZodRawShape>(labels: readonly string[], own: Own) =>
  labelled(labels, { ...filter, ...own });

/** These parameters, and `label.NAME` for each of these labels. */
export function labelled<Own extends z.ZodRawShape>(labels: readonly string[], own: Own) {
  // Typed as empty, since the names are known only at run time. `withLabels` reads them.
  const ofLabels: Record<never, never> = Object.fromEntries(
    labels.map((name) => [`label.${name}`, text('A value of this label, or `unknown` for none.')]),
  );
  return z.strictObject(
    { ...own, ...ofLabels },
    {
      error(issue) {
        const unknown = issue.code === 'unrecognized_keys' && issue.keys.find((key) => labelOfScope(key) !== undefined);
        if (!unknown) return undefined;
        return `${unknown}: no such label; there are ${labels.join(', ')}, and \`labels\` in the configuration declares more`;
      },
    },
  );
}

/** The query as the ledger takes it, with its `label.NAME` parameters gathered under `labels`. */
export function withLabels<Query extends object>(query: Query): Query & { labels: Labels } {
  const labels: Record<string, string> = {};
  const others: Record<string, unknown> = {};
  for (const [parameter, value] of Object.entries(query)) {
    const name = labelOfScope(parameter);
    if (name === undefined) others[parameter] = value;
    else labels[name] = value;
  }
  return { ...(others as Query), labels };
}

export const paging = {
  limit: z.coerce.number().int().min(1).max(1000).optional().describe('The size of a page: 50 unless given.'),
  cursor: text('The `next` of the page before.'),
};
