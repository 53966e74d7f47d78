import type { Logger } from 'pino';
import { z } from 'zod';
import type { BudgetReport, Pause, Target } from '../budgets/budget.js';
import type { BudgetControl } from '../budgets/control.js';
import { type LabelSettings, labelAttributes } from '../config/labels.js';
import { covers } from '../config/roles.js';
import { PLAIN_SCOPES } from '../conventions.js';
import { type Subjects, subjectsOf } from '../net/budget-protocol.js';
import { Refusal } from '../otlp/refusal.js';
import { type Call, type Route, route } from './route.js';

export const scope = z.union([z.enum(PLAIN_SCOPES), z.templateLiteral(['label.', z.string()])]);
const name = z.string().min(1).max(1024).optional();

export function targetSchema(labels: LabelSettings) {
  const labelFields = Object.keys(labelAttributes(labels)).map(
    (label) => [`label.${label}`, name.describe('A value of this label.')] as const,
  );
  return z
    .strictObject({
      agent: name.describe("An agent's name."),
      session: name.describe('A session id.'),
      run: name.describe('A run, invocation or trace id.'),
      user: name.describe('A user id.'),
      ...Object.fromEntries(labelFields),
      service: name.describe('Only in this service.'),
    })
    .refine((body) => subjectsOf(body).length === 1, 'give one of agent, session, run, user and label.NAME');
}

const pause = z.object({
  scope,
  id: z.string(),
  service: z.string().optional(),
  reason: z.enum(['budget_exceeded', 'paused_by_operator']),
  since: z.number(),
}) satisfies z.ZodType<Pause>;

const budget = z.object({
  each: scope,
  agent: z.string().optional(),
  service: z.string().optional(),
  unit: z.enum(['usd', 'tokens']),
  limit: z.number(),
  per_ms: z.number(),
  use: z
    .array(
      z.object({
        id: z.string(),
        pause_id: z.string().optional().describe('Its id in `pauses`, where that is another.'),
        used: z.number(),
        level: z.enum(['ok', 'warning', 'exceeded']),
        paused: z.boolean(),
      }),
    )
    .describe('The subjects that have used most.'),
}) satisfies z.ZodType<BudgetReport>;

/** The target of a request. An admin of only some services must stay within one of them. */
export function targetOf({ body, services }: Pick<Call<unknown, Subjects>, 'body' | 'services'>): Target {
  const [given, id] = subjectsOf(body)[0] ?? ['agent', ''];
  const service = body.service ?? (services?.length === 1 ? services[0] : undefined);
  if (covers(services, service)) return { scope: given, id, service };
  throw new Refusal(
    'forbidden',
    `the role admin is held only in ${services?.join(', ')}: give one of these as service`,
  );
}

export const budgetRoutes = (control: BudgetControl, labels: LabelSettings, audit: Logger): Route[] => [
  route({
    method: 'GET',
    path: '/api/budgets',
    role: 'view',
    heedsServices: true,
    summary: 'Each budget with its use, and everything that is paused',
    answer: z.object({ budgets: z.array(budget), pauses: z.array(pause) }),
    async handle({ services }) {
      const { budgets, pauses } = await control.budgets();
      const isOwn = ({ service }: { service?: string }): boolean => covers(services, service);
      return { budgets: budgets.filter(isOwn), pauses: pauses.filter(isOwn) };
    },
  }),
  route({
    method: 'POST',
    path: '/api/pause',
    role: 'admin',
    summary: 'Pause an agent, session, run, user or label value until it is resumed',
    body: targetSchema(labels),
    answer: z.object({ paused: z.literal(true) }),
    heedsServices: true,
    async handle({ caller, request, ...call }) {
      const target = targetOf(call);
      await control.pause(target);
      audit.info({ caller: caller.name, from: request.ip, ...target }, 'a pause was set');
      return { paused: true };
    },
  }),
  route({
    method: 'POST',
    path: '/api/resume',
    role: 'admin',
    summary: 'Lift a pause. A budget that had paused starts again from zero',
    body: targetSchema(labels),
    answer: z.object({ resumed: z.boolean().describe('False when no such pause held.') }),
    heedsServices: true,
    async handle({ caller, request, ...call }) {
      const target = targetOf(call);
      const resumed = await control.resume(target);
      if (resumed) audit.info({ caller: caller.name, from: request.ip, ...target }, 'a pause was lifted');
      return { resumed };
    },
  }),
];
