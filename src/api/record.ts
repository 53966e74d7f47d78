// The endpoints that read the ledger.
import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import { z } from 'zod';
import { type ActionDetail, hasContent, MEASURES, type RunDetail } from '../actions/action.js';
import type { Caller } from '../config/roles.js';
import { parseDuration } from '../config/scalars.js';
import { withPatternOf } from '../insights/patterns.js';
import { type Ledger, RUN_ORDERS, SESSION_ORDERS } from '../ledger/ledger.js';
import type { Sampling } from '../sampling/sampling.js';
import type { ActionsPage, RunAnswer } from './answers.js';
import { filtered, kind, like, paging, timeZone, withLabels } from './queries.js';
import { type Route, route } from './route.js';
import { SHAPES } from './shapes.js';

const STEP_REMEDY = 'write a duration such as 5m, or milliseconds';
const step = z
  .string()
  .transform((text) => parseDuration(text) ?? Number(text))
  .pipe(z.number({ error: STEP_REMEDY }).positive(STEP_REMEDY))
  .prefault('1h')
  .describe('The width of a step, such as `5m`. It is rounded up to whole minutes.');

const dimensions = z
  .string({ error: 'name what to group by, as in by=label.version,model' })
  .transform((text) => text.split(',').map((name) => name.trim()))
  .describe(
    'Up to four, with commas between them, of `label.NAME`, `score.NAME`, `service`, `agent`, `model`, `provider`, `tool`, `user`, `session`, `outcome` and `error_type`.',
  );

const GROUP_REMEDY = 'give the `key` of a group as JSON, such as {"provider":"openai"}';
const group = z
  .string()
  .transform((text, context): unknown => {
    try {
      return JSON.parse(text);
    } catch {
      context.addIssue(GROUP_REMEDY);
    }
  })
  .pipe(z.record(z.string(), z.string(GROUP_REMEDY), GROUP_REMEDY))
  .optional()
  .describe('The runs of one group of `/api/breakdown`, by its `key` as JSON.');

export type Decisions = Pick<Sampling, 'decisionsOn'>;

/** `permitted` is the run as it reads within the services whose content the caller may see. */
function withPermittedContent(run: RunDetail, permitted: RunDetail | undefined): RunAnswer {
  const byId = new Map(permitted?.actions.map((action) => [action.id, action]));
  const isWithheld = (action: ActionDetail): boolean => hasContent(action) && !byId.has(action.id);
  const actions = run.actions.map((action) =>
    isWithheld(action)
      ? { ...action, content: [], preview: undefined, content_absent: 'not_permitted' as const }
      : (byId.get(action.id) ?? action),
  );
  return { ...run, actions, content_withheld: run.actions.some(isWithheld) || undefined };
}

async function readRun(
  within: Ledger['within'],
  id: string,
  { roles, services }: Caller,
): Promise<RunAnswer | undefined> {
  const run = await within(services?.view).run(id);
  if (!run || !roles.includes('view_content')) return run && withPermittedContent(run, undefined);
  if (isDeepStrictEqual(services?.view, services?.view_content)) return run;
  return withPermittedContent(run, await within(services?.view_content).run(run.id));
}

export function recordRoutes(
  within: Ledger['within'],
  labels: readonly string[],
  audit: Logger,
  sampling?: Decisions,
): Route[] {
  const read = { method: 'GET', role: 'view', heedsServices: true } as const;
  return [
    route({
      ...read,
      path: '/api/summary',
      summary: 'Totals of runs, calls, tokens and cost.',
      query: filtered(labels, {}),
      answer: SHAPES.summary,
      handle: ({ services, query }) => within(services).summary(withLabels(query)),
    }),
    route({
      ...read,
      path: '/api/series',
      summary: 'The same totals over time. Empty steps are left out.',
      query: filtered(labels, {
        step,
        by: z.enum(['agent', 'model']).optional().describe('Split each step.'),
        time_zone: timeZone.optional().describe('The time zone whose midnights the steps follow: UTC unless given.'),
      }),
      answer: SHAPES.series,
      handle: async ({ services, query: { step: stepMs, ...query } }) => ({
        points: await within(services).series({ ...withLabels(query), stepMs }),
      }),
    }),
    route({
      ...read,
      path: '/api/report',
      summary: 'The same totals for each agent, with latency and rates.',
      query: filtered(labels, {}),
      answer: SHAPES.report,
      handle: async ({ services, query }) => ({ agents: await within(services).report(withLabels(query)) }),
    }),
    route({
      ...read,
      path: '/api/breakdown',
      summary: 'Totals in groups, largest first, with the groups past the limit summed in `rest`.',
      query: filtered(labels, {
        by: dimensions,
        sort: z.enum(MEASURES).optional().describe('The measure that orders the groups: `cost_usd` unless given.'),
        then_by: z.enum(MEASURES).optional().describe('Orders the groups that are equal in `sort`.'),
        limit: paging.limit.describe('How many groups to list: 50 unless given.'),
      }),
      answer: SHAPES.breakdown,
      handle: ({ services, query }) => within(services).breakdown(withLabels(query)),
    }),
    route({
      ...read,
      path: '/api/names',
      summary: 'The services, agents, tools, models, scores and values of labels that occur: the first 1000 of each.',
      query: filtered(labels, {}),
      answer: SHAPES.names,
      handle: async ({ services, query }) => ({ names: await within(services).names(withLabels(query)) }),
    }),
    route({
      ...read,
      path: '/api/runs',
      summary: 'Runs: the newest, the costliest or the longest first.',
      query: filtered(labels, {
        ...paging,
        like,
        group,
        sort: z.enum(RUN_ORDERS).optional().describe('What to list by, largest first: `time` unless given.'),
      }),
      answer: SHAPES.runs,
      handle: async ({ services, query }) =>
        within(services).runs(await withPatternOf(within(services), withLabels(query))),
    }),
    route({
      ...read,
      path: '/api/runs/:id',
      summary: 'One run with its actions in order, by run, invocation or trace id. Content needs `view_content`.',
      answer: SHAPES.run,
      async handle({ params: { id = '' }, caller, request }) {
        const found = await readRun(within, id, caller);
        const run = found && { ...found, sampling: await sampling?.decisionsOn(found.trace_id) };
        if (!run?.actions.some(hasContent)) return run;
        audit.info({ caller: caller.name, from: request.ip, run: run.id }, 'content was read');
        return run;
      },
    }),
    route({
      method: 'GET',
      role: 'view_content',
      heedsServices: true,
      path: '/api/runs/:id/actions/:action/content',
      summary: 'All the retained content of one action, uncut.',
      answer: SHAPES.content,
      async handle({ services, params: { id = '', action = '' }, caller, request }) {
        const content = await within(services).content(id, action);
        if (content?.length) audit.info({ caller: caller.name, from: request.ip, run: id, action }, 'content was read');
        return content && { content };
      },
    }),
    ...Object.entries({
      '/api/runs/:id/conversation': 'The retained content of a run as one conversation, instructions first.',
      '/api/runs/:id/actions/:action/conversation': 'The retained content of one action as messages, uncut.',
    }).map(([path, summary]) =>
      route({
        method: 'GET',
        role: 'view_content',
        heedsServices: true,
        path,
        summary,
        answer: SHAPES.conversation,
        async handle({ services, params: { id = '', action }, caller, request }) {
          const found = await within(services).conversation(id, action);
          if (found?.parts.length)
            audit.info({ caller: caller.name, from: request.ip, run: id, action }, 'content was read');
          return found;
        },
      }),
    ),
    route({
      ...read,
      path: '/api/sessions',
      summary: 'Sessions, most recently active first.',
      query: filtered(labels, {
        ...paging,
        waiting: z.stringbool().optional().describe('Those that wait for something.'),
        step: z.string().optional().describe('Those that wait at this step, the longest first.'),
        sort: z.enum(SESSION_ORDERS).optional().describe('`waiting_since` lists those that wait, the longest first.'),
      }),
      answer: SHAPES.sessions,
      handle: ({ services, query }) => within(services).sessions(withLabels(query)),
    }),
    route({
      ...read,
      path: '/api/steps',
      summary: 'How many sessions wait at each step, and since when the first does.',
      answer: SHAPES.steps,
      handle: async ({ services }) => ({ steps: await within(services).waitingByStep() }),
    }),
    route({
      ...read,
      path: '/api/sessions/:id',
      summary: 'One session with its path, waits and runs.',
      answer: SHAPES.session,
      handle: ({ services, params: { id = '' } }) => within(services).session(id),
    }),
    route({
      ...read,
      path: '/api/actions',
      summary: 'Actions in order of arrival, without content. A page may be short or empty while `more` is true.',
      query: filtered(labels, {
        kind,
        limit: paging.limit,
        after: z.coerce.number().int().min(0).default(0).describe('The `next` of the page before.'),
      }),
      answer: SHAPES.actions,
      async handle({ services, query }): Promise<ActionsPage> {
        const { entries, next, more } = await within(services).feed({ ...withLabels(query), limit: query.limit ?? 50 });
        return { actions: entries.map(({ action }) => action), next, more };
      },
    }),
  ];
}
