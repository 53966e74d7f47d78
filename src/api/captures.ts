import type { Logger } from 'pino';
import { z } from 'zod';
import type { Capture } from '../captures/capture.js';
import type { Captures } from '../captures/captures.js';
import type { LabelSettings } from '../config/labels.js';
import { covers } from '../config/roles.js';
import { parseDuration } from '../config/scalars.js';
import { scope, targetOf, targetSchema } from './budgets.js';
import { type Route, route } from './route.js';

export interface CaptureDependencies {
  readonly captures: Captures;
}

const MIN_DURATION_MS = 1000;
const MAX_DURATION_MS = 7 * 86_400_000;
const REMEDY = 'write a duration from 1s to 7d, such as 30m or 1h';

const duration = z
  .string({ error: REMEDY })
  .transform(parseDuration)
  .pipe(z.number({ error: REMEDY }).min(MIN_DURATION_MS, REMEDY).max(MAX_DURATION_MS, REMEDY))
  .prefault('1h')
  .describe('How long, from `1s` to `7d`.');

const capture = z.object({
  scope,
  id: z.string(),
  service: z.string().optional(),
  since: z.number(),
  until: z.number(),
  by: z.string().describe("The name of the admin's token."),
}) satisfies z.ZodType<Capture>;

export const captureRoutes = (captures: Captures, labels: LabelSettings, audit: Logger): Route[] => [
  route({
    method: 'GET',
    path: '/api/captures',
    role: 'view',
    heedsServices: true,
    summary: 'Whose content is being captured on demand, and until when',
    answer: z.object({ captures: z.array(capture) }),
    handle: async ({ services }) => ({
      captures: (await captures.list()).filter(({ service }) => covers(services, service)),
    }),
  }),
  route({
    method: 'POST',
    path: '/api/captures',
    role: 'admin',
    heedsServices: true,
    summary: 'For a while, capture the content of an agent, session, run, user or label value',
    body: targetSchema(labels).safeExtend({ for: duration }),
    answer: capture,
    async handle({ services, body, caller, request }) {
      const started = await captures.start(targetOf({ body, services }), body.for, caller.name);
      const { scope, id, service } = started;
      const until = new Date(started.until).toISOString();
      audit.info({ caller: caller.name, from: request.ip, scope, id, service, until }, 'a capture was started');
      return started;
    },
  }),
  route({
    method: 'POST',
    path: '/api/captures/end',
    role: 'admin',
    heedsServices: true,
    summary: 'End a capture before its time',
    body: targetSchema(labels),
    answer: z.object({ ended: z.boolean().describe('False when no such capture was on.') }),
    async handle({ services, body, caller, request }) {
      const target = targetOf({ body, services });
      const ended = await captures.end(target);
      if (ended) audit.info({ caller: caller.name, from: request.ip, ...target }, 'a capture was ended');
      return { ended };
    },
  }),
];
