import { z } from 'zod';
import type { BudgetReport, Pause, Target } from '../alerts/alert.js';
import type { Control } from '../alerts/control.js';
import { type Route, route } from './route.js';

const SCOPES = ['agent', 'session', 'run'] as const;
const scope = z.enum(SCOPES);
const name = z.string().min(1).max(1024).optional();

const target = z
  .strictObject({
    agent: name.describe("An agent's name."),
    session: name.describe('A session id.'),
    run: name.describe('A run, invocation or trace id.'),
    service: name.describe('Only in this service.'),
  })
  .refine((body) => SCOPES.filter((key) => body[key] !== undefined).length === 1, 'give one of agent, session and run');

function toTarget(body: z.output<typeof target>): Target {
  const given = SCOPES.find((key) => body[key] !== undefined) ?? 'agent';
  return { scope: given, id: body[given] ?? '', service: body.service };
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
    .describe('The agents, sessions or runs that have used most.'),
}) satisfies z.ZodType<BudgetReport>;

export const budgetRoutes = (control: Omit<Control, 'list'>): Route[] => [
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
    summary: 'Pause an agent, session or run until it is resumed',
    body: target,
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
    body: target,
    answer: z.object({ resumed: z.boolean().describe('False when no such pause held.') }),
    handle: async ({ body }) => ({ resumed: await control.resume(toTarget(body)) }),
  }),
];
