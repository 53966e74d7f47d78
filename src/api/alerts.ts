import { z } from 'zod';
import type { Alert } from '../alerts/alert.js';
import type { Alerts } from '../alerts/alerts.js';
import { SEVERITIES } from '../config/alerts.js';
import { filter, paging, timeRange } from './queries.js';
import { type Route, route } from './route.js';

const status = z.enum(['firing', 'resolved']);
const text = z.string().optional();

const alert = z.object({
  id: z.string(),
  name: z.string(),
  status,
  severity: z.enum(SEVERITIES),
  summary: z.string(),
  count: z.int().describe('How many occurrences the alert stands for.'),
  labels: z.record(z.string(), z.string()),
  time: z.number(),
  ends_at: z.number().optional().describe('When it resolved or will. Absent while a condition holds.'),
  service: text,
  agent: text,
  run_id: text,
  trace_id: text,
  action_id: text,
  session_id: text,
  links: z.object({ run: text, trace: text, session: text }),
}) satisfies z.ZodType<Alert>;

export const alertRoutes = (alerts: Pick<Alerts, 'list'>): Route[] => [
  route({
    method: 'GET',
    path: '/api/alerts',
    role: 'view',
    heedsServices: true,
    summary: 'Alerts, newest first',
    query: z.strictObject({
      name: text.describe("An alert's name."),
      status: status.optional().describe('Whether it still fires.'),
      severity: z.enum(SEVERITIES).optional().describe('How urgent it is.'),
      service: filter.service,
      agent: filter.agent,
      session: filter.session,
      run: text.describe('A run or trace id.'),
      ...timeRange,
      ...paging,
    }),
    answer: z.object({ alerts: z.array(alert), next: z.string().nullable() }),
    handle: ({ query, services }) => alerts.list({ ...query, services }),
  }),
];
