import { z } from 'zod';
import type { BudgetReport, Pause, Target } from '../budgets/budget.js';
import type { BudgetControl } from '../budgets/control.js';
import { type LabelSettings, labelAttributes } from '../config/labels.js';
import { PLAIN_SCOPES } from '../conventions.js';
import { type Subjects, subjectsOf } from '../net/budget-protocol.js';
import { type Route, route } from './route.js';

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

export function toTarget(body: Subjects): Target {
  const [given, id] = subjectsOf(body)[0] ?? ['agent', ''];
  return { scope: given, id, service: body.service };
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
      z.object({ id: z.string(), used: z.number(), level: z.enum(['ok', 'warning', 'exceeded']), paused: z.boolean() }),
    )
    .describe('The subjects that have used most.'),
}) satisfies z.ZodType<BudgetReport>;

export const budgetRoutes = (control: BudgetControl, labels: LabelSettings): Route[] => [
  route({
    method: 'GET',
    path: '/api/budgets',
    role: 'view',
    summary: 'Each budget with its use, and everything that is paused',
    answer: z.object({ budgets: z.array(budget), pauses: z.array(pause) }),
    handle: () => control.budgets(),
  }),
  route({
    method: 'POST',
    path: '/api/pause',
    role: 'admin',
    summary: 'Pause an agent, session, run, user or label value until it is resumed',
    body: targetSchema(labels),
    answer: z.object({ paused: z.literal(true) }),
    async handle({ body }) {
      await control.pause(toTarget(body));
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
    handle: async ({ body }) => ({ resumed: await control.resume(toTarget(body)) }),
  }),
];
