import { z } from 'zod';
import type { WaitingSession } from '../actions/action.js';
import type { Alert, AlertDetail, SignOff } from '../alerts/alert.js';
import type { Alerts } from '../alerts/alerts.js';
import { ESCALATION_STATUSES } from '../alerts/escalations.js';
import { ALERT_ORDERS } from '../alerts/list.js';
import { SEVERITIES } from '../config/alerts.js';
import type { Caller } from '../config/roles.js';
import { filter, filtered, labelled, paging, timeRange, withLabels } from './queries.js';
import { type Route, route } from './route.js';
import { runFields, waitingFields } from './shapes.js';

const status = z.enum(['firing', 'resolved']);
const text = z.string().optional();
const next = z.string().nullable();

const signOff = z.object({ name: z.string(), note: text, token: text, time: z.number() }) satisfies z.ZodType<SignOff>;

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
  links: z.object({ alert: text, run: text, trace: text, session: text }),
  acknowledged: signOff.optional(),
}) satisfies z.ZodType<Alert>;

const waitingSession = z.object({
  ...waitingFields,
  session_id: z.string(),
  service: z.string(),
  agent: text,
  labels: z.record(z.string(), z.string()).optional(),
}) satisfies z.ZodType<WaitingSession>;

const alertDetail = alert.extend({
  stalled: z
    .object({ count: z.int(), sessions: z.array(waitingSession) })
    .optional()
    .describe('For `SessionStalled`: how many of its sessions still are, and the 1000 that have waited longest.'),
}) satisfies z.ZodType<AlertDetail>;

const alertFilter = {
  name: text.describe("An alert's name."),
  status: status.optional().describe('Whether it still fires.'),
  acknowledged: z.stringbool().optional().describe('Whether someone has acknowledged it.'),
  severity: z.enum(SEVERITIES).optional().describe('How urgent it is.'),
  service: filter.service,
  agent: filter.agent,
  session: filter.session,
  run: text.describe('A run or trace id.'),
  ...timeRange,
};

const MAX_NAME_LENGTH = 100;
const MAX_NOTE_LENGTH = 2000;
const NAME_REMEDY = 'say who you are';
const name = z.string(NAME_REMEDY).trim().min(1, NAME_REMEDY).max(MAX_NAME_LENGTH).describe('Who does it.');
const note = z
  .string()
  .trim()
  .max(MAX_NOTE_LENGTH)
  .transform((written) => written || undefined)
  .optional()
  .describe('It is redacted like telemetry.');

const tokenOf = (caller: Caller): string | undefined => (caller.name === 'anonymous' ? undefined : caller.name);

export const alertRoutes = (alerts: Alerts, labels: readonly string[]): Route[] => [
  route({
    method: 'GET',
    path: '/api/alerts',
    role: 'view',
    heedsServices: true,
    summary: 'Alerts: the newest or the most urgent first',
    query: labelled(labels, {
      ...alertFilter,
      ...paging,
      sort: z.enum(ALERT_ORDERS).optional().describe('What to list by: `time` unless given.'),
    }),
    answer: z.object({ alerts: z.array(alert), next }),
    handle: ({ query, services }) => alerts.list({ ...withLabels(query), services }),
  }),
  route({
    method: 'GET',
    path: '/api/alerts/counts',
    role: 'view',
    heedsServices: true,
    summary: 'How many alerts there are of each severity',
    query: labelled(labels, alertFilter),
    answer: z.record(z.enum(SEVERITIES), z.int()),
    handle: ({ query, services }) => alerts.count({ ...withLabels(query), services }),
  }),
  route({
    method: 'GET',
    path: '/api/alerts/:alert',
    role: 'view',
    heedsServices: true,
    summary: 'One alert, with the sessions that are still stalled under it',
    answer: alertDetail,
    handle: ({ params, services }) => alerts.alert(params.alert ?? '', services),
  }),
  route({
    method: 'POST',
    path: '/api/alerts/:alert/acknowledge',
    role: 'admin',
    heedsServices: true,
    summary: 'Say that an alert is being seen to. It goes on firing, and no longer counts as open',
    body: z.strictObject({ name: name.optional().describe("The token's name unless given."), note }).prefault({}),
    answer: z.object({ acknowledged: signOff }),
    async handle({ params, body: { name: given, note: written }, caller, services }) {
      const signature = { name: given ?? caller.name, note: written, token: tokenOf(caller) };
      const acknowledged = await alerts.acknowledge(params.alert ?? '', signature, services);
      return acknowledged && { acknowledged };
    },
  }),
  route({
    method: 'GET',
    path: '/api/escalations',
    role: 'view',
    heedsServices: true,
    summary: 'Runs that escalated, newest first, and who closed each. A page may be short while there is a `next`',
    query: filtered(labels, {
      status: z.enum(ESCALATION_STATUSES).optional().describe('Whether someone has closed it.'),
      ...paging,
    }).omit({ escalated: true }),
    answer: z.object({ escalations: z.array(z.object({ ...runFields, closed: signOff.optional() })), next }),
    handle: ({ query, services }) => alerts.escalations(withLabels(query), services),
  }),
  route({
    method: 'POST',
    path: '/api/escalations/:id/close',
    role: 'admin',
    heedsServices: true,
    summary: "Close a run's escalation, by its run, invocation or trace id",
    body: z.strictObject({ name, note }),
    answer: z.object({ closed: signOff }),
    async handle({ params: { id = '' }, body, caller, services }) {
      const closed = await alerts.closeEscalation(id, { ...body, token: tokenOf(caller) }, services);
      return closed && { closed };
    },
  }),
];
